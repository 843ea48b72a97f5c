"""report.html: one file that holds its own plots, so that it can be forwarded."""

import base64
from pathlib import Path
from typing import Any

import jinja2

from .... import __version__
from ....files import atomic_output
from ..privacy import HEADLINE_SNR_DB
from .tables import sections


def write_page(data: dict[str, Any], stems: list[str], folder: Path) -> None:
    """Write it into `folder`, which holds a PNG for each of `stems`."""
    images = {
        stem: base64.b64encode((folder / f"{stem}.png").read_bytes()).decode() for stem in stems
    }
    source = Path(__file__).with_name("report.html.j2").read_text("utf-8")
    page = jinja2.Template(source, autoescape=True).render(
        data=data,
        tables={section.key: section.tables for section in sections(data)},
        images=images,
        release=__version__,
        snr_db=HEADLINE_SNR_DB,
    )
    with atomic_output(folder / "report.html") as partial:
        partial.write_text(page, "utf-8")
