"""Opens a recording by its name."""

import re
from dataclasses import replace
from pathlib import Path

from ..files import resolve_path
from .raw import FORMATS, format_named, open_raw
from .recording import Recording


def is_sigmf(path: Path) -> bool:
    return bool(re.search(r"\.sigmf(-meta|-data|\.gz|\.xz|\.zip)?$", path.name, re.IGNORECASE))


def open_recording(
    path: str | Path, format: str | None = None, rate: float | None = None
) -> Recording:
    """`format` names a raw file's sample type. `rate` overrides the one that a header states."""
    recording = _open(resolve_path(path), format)
    return replace(recording, sample_rate=rate) if rate else recording


def _open(path: Path, format: str | None) -> Recording:
    if not path.exists() and Path(f"{path}.sigmf-meta").is_file():
        path = Path(f"{path}.sigmf-meta")
    if not path.exists() or path.is_dir():
        raise ValueError(
            f"no recording {path}: " + ("it is a folder" if path.is_dir() else "no such file")
        )
    if path.is_file() and not path.stat().st_size:
        raise ValueError(f"{path} is empty")
    is_wav = path.suffix.lower() in (".wav", ".rf64")
    if format and (is_wav or is_sigmf(path)):
        raise ValueError(f"{path} states its own sample type, so leave out the format")
    if is_sigmf(path):
        from .sigmf_files import open_sigmf

        return open_sigmf(path)
    if is_wav:
        from .wav import open_wav

        return open_wav(path)
    if raw_format := format_named(format or path.suffix):
        return open_raw(path, raw_format)
    cause = (
        f"unknown format {format!r}" if format else f"the name {path.name} does not tell its format"
    )
    raise ValueError(f"{cause}; give --format as one of {', '.join(FORMATS)}")
