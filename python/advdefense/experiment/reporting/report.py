"""Writes a report's files: JSON, CSV, the plots, and one HTML page that holds its own plots."""

import base64
import warnings
from pathlib import Path
from typing import Any

import jinja2

from ... import __version__
from ...evaluation.plots import grouped, save_figure
from ...files import atomic_output
from ..folder import Folder, write_json
from ..plan import Point
from ..sorting import sort_recordings
from . import tables
from .figures import MOST_PANELS, accuracy_figure, ber_figure
from .measuring import Judges
from .rows import LEAST_CLEAN_ACCURACY, measure_all
from .verdicts import LISTENER

REPORT_VERSION = 1


def write_report(source: Path, output: Path, judges: Judges) -> dict[str, Any]:
    """Measure the SigMF in `source`, write into the folder `output`, and return the JSON's data.

    If `source` is an experiment's folder, its raw recordings are first cut into points.
    """
    folder = Folder(source)
    plan, troubles = folder.stored_plan(), sort_recordings(folder, judges.key)
    findings = measure_all(source, judges)
    troubles += findings.troubles
    if not findings.rows:
        raise ValueError(troubles[0] if troubles else _why_empty(folder))
    data = {
        "version": REPORT_VERSION,
        "release": __version__,
        "intruders": [*judges.models, LISTENER],
        "rows": findings.rows,
        "plan": plan or None,
        "missing": [vars(point) for point in folder.unheard()],
        "unlabelled": findings.unlabelled,
        "troubles": troubles,
    }
    write_json(data, output / "report.json")
    tables.write_csv(findings.rows, REPORT_VERSION, output / "report.csv")
    _write_page(data, _save_plots(findings.rows, output), output / "report.html")
    return data


def _why_empty(folder: Folder) -> str:
    if folder.logs() and folder.recordings():
        return (
            f"no frame that was sent is in the recordings of {folder.path}. Check that the "
            "recorder ran at the same time, frequency and rate, and that the highest gain is "
            "enough"
        )
    if folder.logs():
        return f"{folder.path} holds only the sender's side; copy the recorder's folder into it"
    if any(path.name.startswith(role) for path, role in folder.recordings().items()):
        return f"{folder.path} holds only the recorder's side; copy it into the sender's folder"
    return f"{folder.path} holds no SigMF recording with a labelled annotation (core:label)"


def _save_plots(rows: list[dict[str, Any]], output: Path) -> dict[str, str]:
    """Each as a PNG and as a PDF. Returns the PNGs in base 64."""
    images = {}
    for stem, figure in {"accuracy": accuracy_figure(rows), "ber": ber_figure(rows)}.items():
        png, pdf = (output / f"report-{stem}.{suffix}" for suffix in ("png", "pdf"))
        if figure:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Glyph .* missing")
                save_figure(figure, png)
                save_figure(figure, pdf)
            images[stem] = base64.b64encode(png.read_bytes()).decode()
        else:  # one from an earlier report would mislead
            png.unlink(missing_ok=True)
            pdf.unlink(missing_ok=True)
    return images


def _write_page(data: dict[str, Any], images: dict[str, str], path: Path) -> None:
    source = Path(__file__).with_name("report.html.j2").read_text("utf-8")
    groups = grouped(data["rows"], lambda row: (row["experiment"], row["modulation"]))
    page = jinja2.Template(source, autoescape=True).render(
        data=data,
        groups=list(groups.values()),
        headers=tables.headers(data["intruders"]),
        cells=tables.cells,
        images=images,
        missing=[str(Point(**point)) for point in data["missing"]],
        least_clean=f"{LEAST_CLEAN_ACCURACY:.0%}",
        most_panels=MOST_PANELS,
    )
    with atomic_output(path) as partial:
        partial.write_text(page, "utf-8", "backslashreplace")
