"""Opens a recording of any format."""

import math
import re
import weakref
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from ..files import resolve_path, seekable_input
from ..pipes import STANDARD_STREAM, is_stream
from .raw import FORMATS, format_named, open_raw
from .recording import Recording

# Files with a header, by the extension or `format` that names them, and how that header begins.
_SIGNATURES = {
    "wav": rb"(RIFF|RF64|BW64)....WAVE",
    "npy": rb"\x93NUMPY",
    "mat": rb"MATLAB \d\.\d MAT-file",
    "file-meta": rb"\x09\x07\x02\x00.{0,149}rx_rate",  # a serialised PMT dictionary
}
_SIGNATURE_BYTES = 160
_HIGHEST_RATE = 1e12  # Hz, as in SigMF's schema


def is_sigmf(path: Path) -> bool:
    return bool(re.search(r"\.sigmf(-meta|-data|\.gz|\.xz|\.zip)?$", path.name, re.IGNORECASE))


def container_named(name: str) -> str | None:
    """The kind of header that an extension stands for."""
    name = name.lower().removeprefix(".")
    return "wav" if name == "rf64" else name if name in _SIGNATURES else None


def open_recording(
    path: str | Path, format: str | None = None, rate: float | None = None
) -> Recording:
    """Open a file, a named pipe, or standard input.

    Args:
        path: Its name, or `-`. `ARCHIVE/NAME` is one recording of a SigMF archive, and
            `FILE.mat/NAME` one variable.
        format: The sample type, such as `ci16`, which overrides the name and the header. Or
            `wav`, `npy` or `mat`, for a pipe that carries such a file.
        rate: Samples a second, which overrides the header.
    """
    path, member = _locate(resolve_path(path))
    sample_type = format_named(format or "")
    container = None if sample_type else container_named(format or path.suffix)
    if format and not sample_type and not container:
        raise ValueError(f"unknown format {format!r}; give --format as one of {_choices()}")
    is_orphan = path.suffix == ".sigmf-data" and not path.with_suffix(".sigmf-meta").exists()
    if is_sigmf(path) and not is_stream(path) and not (is_orphan and sample_type):
        from .sigmf_files import open_sigmf

        recording = open_sigmf(path, sample_type, member, rate)
    elif container and is_stream(path):  # these headers cannot be read without seeking
        with ExitStack() as stack:
            copy = stack.enter_context(seekable_input(path))
            recording = replace(_open_file(copy, container, None, None), path=path)
            weakref.finalize(recording.read, stack.pop_all().close)
    else:
        recording = _open_file(path, container, sample_type, member)
    return _with_rate(recording, rate)


def _with_rate(recording: Recording, rate: float | None) -> Recording:
    """At `rate` if there is one, and otherwise at its own."""
    rate = rate or recording.sample_rate
    if rate is not None and not (math.isfinite(rate) and 0 < rate <= _HIGHEST_RATE):
        raise ValueError(f"{recording.path} cannot have a sample rate of {rate:g}; give --rate")
    return replace(recording, sample_rate=rate)


def _choices() -> str:
    return ", ".join([*FORMATS, "wav", "npy", "mat"])


def _locate(path: Path) -> tuple[Path, str | None]:
    """The file to open, and the part of it that is meant."""
    if is_stream(path):
        return path, None
    if not path.is_file() and Path(f"{path}.sigmf-meta").is_file():
        path = Path(f"{path}.sigmf-meta")
    for holder in path.parents:
        is_archive = is_sigmf(holder) and not holder.suffix.lower().startswith(".sigmf-")
        if (is_archive or holder.suffix.lower() == ".mat") and holder.is_file():
            return holder, str(path.relative_to(holder))
    if not path.is_file():
        cause = "it is a folder" if path.is_dir() else "no such file"
        raise ValueError(f"no recording {path}: {cause}")
    if not path.stat().st_size:
        raise ValueError(f"{path} is empty")
    return path, None


def _open_file(
    path: Path, container: str | None, sample_type: str | None, member: str | None
) -> Recording:
    if not is_stream(path):
        with path.open("rb") as file:
            start = file.read(_SIGNATURE_BYTES)
        found = (name for name, mark in _SIGNATURES.items() if re.match(mark, start, re.DOTALL))
        container = next(found, container)
    # Each reader's library is slow to import, so only the one that is needed is.
    if container == "wav":
        from .wav import open_wav

        return open_wav(path, sample_type)
    if container == "file-meta":
        from .file_meta import open_file_meta

        return open_file_meta(path, sample_type)
    if container:
        from .arrays import open_mat, open_npy

        return (
            open_npy(path, sample_type)
            if container == "npy"
            else open_mat(path, sample_type, member)
        )
    if sample_type := sample_type or format_named(path.suffix):
        return open_raw(path, sample_type)
    name = "standard input" if path == STANDARD_STREAM else f"the name {path.name}"
    raise ValueError(f"{name} does not tell its format; give --format as one of {_choices()}")
