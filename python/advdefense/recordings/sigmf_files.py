"""SigMF recordings: pairs of files, and archives."""

import json
import shutil
import tarfile
import tempfile
import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from sigmf import SigMFFile, sigmffile
from sigmf.error import SigMFError

from .metadata import Capture
from .raw import check_whole, read_spans
from .recording import Recording

_PAIR = (".sigmf-meta", ".sigmf-data")


def open_sigmf(path: Path) -> Recording:
    return open_annotated(path)[0]


def open_annotated(path: Path) -> tuple[Recording, list[dict[str, Any]]]:
    """The recording, and its annotations."""
    scratch = None
    meta = path.with_suffix(_PAIR[0])
    try:
        if path.suffix.lower() not in _PAIR:
            scratch = tempfile.TemporaryDirectory(prefix="advdefense-")
            meta = _unpack(path, Path(scratch.name, "recording"))
        if not meta.is_file():
            raise ValueError(f"its metadata file {meta.name} is missing")
        fields = json.loads(meta.read_bytes())
        data, dtype, width, spans = _locate_samples(meta, fields)
        rate = fields["global"].get("core:sample_rate")
        frequency = (fields.get("captures") or [{}])[0].get("core:frequency")
        rate, frequency = (None if value is None else float(value) for value in (rate, frequency))
    except KeyError as error:
        raise ValueError(f"cannot read {path} as SigMF: its metadata lacks {error}") from error
    except (
        SigMFError,
        AttributeError,
        EOFError,
        TypeError,
        ValueError,
        tarfile.TarError,
        zipfile.BadZipFile,
    ) as error:
        raise ValueError(f"cannot read {path} as SigMF: {error}") from error

    def read(keep_alive: object = scratch) -> Iterator[np.ndarray]:
        return read_spans(data, dtype, width, spans)

    recording = Recording(
        path, read, width == 1, rate, (Capture(0, frequency),), files=(meta, data)
    )
    return recording, fields.get("annotations", [])


def _locate_samples(
    meta: Path, fields: dict[str, Any]
) -> tuple[Path, np.dtype, int, list[tuple[int, int | None]]]:
    """The data file, its number type, the numbers in a sample, and the bytes that hold them."""
    top = fields["global"]
    info = sigmffile.dtype_info(top["core:datatype"])
    if top.get("core:num_channels", 1) != 1:
        raise ValueError(f"it has {top['core:num_channels']!r} channels; expected the number 1")
    data = (
        meta.with_name(top["core:dataset"]) if "core:dataset" in top else meta.with_suffix(_PAIR[1])
    )
    if not data.is_file():
        raise ValueError(f"it is metadata only: the data file {data.name} is missing")

    # Each capture may have a header of its own, which SigMFFile.read_samples would return.
    size, position, skipped = info["sample_size"], 0, 0
    spans: list[tuple[int, int | None]] = []
    for capture in fields.get("captures", []):
        if header := capture.get("core:header_bytes", 0):
            start = capture["core:sample_start"] * size + skipped
            spans.append((position, start))
            position, skipped = start + header, skipped + header
    end = data.stat().st_size - top.get("core:trailing_bytes", 0)
    spans.append((position, end))
    check_whole(data, end - position, size)
    if end == skipped:
        raise ValueError("it is empty: the data file holds no samples")
    count = (end - skipped) // size + top.get("core:offset", 0)
    for note in fields.get("annotations", []):
        if note["core:sample_start"] + note.get("core:sample_count", 0) > count:
            raise ValueError(f"it is truncated: an annotation goes past its {count} samples")
    if "core:sha512" in top:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            SigMFFile(metadata=fields, data_file=data)  # raises if the checksum differs
    return data, info["component_dtype"], 1 + info["is_complex"], spans


def _unpack(archive: Path, stem: Path) -> Path:
    """Copy the pair out under names of ours; the sigmf package would hold it all in memory."""

    def copy_pair(names: list[str], open_member: Any) -> None:
        for suffix in _PAIR:
            found = [n for n in names if n.endswith(suffix) and not Path(n).name.startswith("._")]
            if len(found) != 1:
                raise ValueError(f"the archive holds {len(found)} {suffix} files; expected one")
            with open_member(found[0]) as member, stem.with_suffix(suffix).open("wb") as copy:
                shutil.copyfileobj(member, copy)

    if archive.suffix.lower() == ".zip":
        with zipfile.ZipFile(archive) as zipped:
            copy_pair(zipped.namelist(), zipped.open)
    else:
        with tarfile.open(archive) as tar:
            copy_pair([member.name for member in tar if member.isfile()], tar.extractfile)
    return stem.with_suffix(_PAIR[0])
