"""SigMF recordings: pairs of files, and archives."""

import itertools
import json
import math
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
from sigmf import SigMFFile
from sigmf.hashing import calculate_sha512

from .metadata import Capture
from .raw import Span, format_named, layout, open_spans
from .recording import Recording
from .sigmf_archives import TooLarge, unpack
from .sigmf_metadata import carried_fields, index, number, read_annotations, read_captures

_PAIR = (".sigmf-meta", ".sigmf-data")


def open_sigmf(
    path: Path, sample_type: str | None = None, member: str | None = None, rate: float | None = None
) -> Recording:
    """One recording: an archive's `member`, or else all that it holds, one after another."""
    parts = open_all(path, sample_type, rate)
    chosen = [
        part for name, part in parts.items() if member in (None, name, PurePosixPath(name).name)
    ]
    if len({(part.sample_rate, part.is_real) for part in chosen}) != 1:
        cause = "" if member else ", which differ in sample rate or type"
        raise ValueError(f"{path} holds {', '.join(parts)}{cause}; name one as {path}/NAME")
    return chosen[0] if len(chosen) == 1 else _joined(chosen)


def open_all(
    path: Path,
    sample_type: str | None = None,
    rate: float | None = None,
    most_bytes: float = math.inf,
) -> dict[str, Recording]:
    """Each recording by name. An archive that unpacks to over `most_bytes` raises TooLarge."""
    scratch = None
    try:
        if path.suffix.lower() in _PAIR:
            metas = {path.stem: path.with_suffix(_PAIR[0])}
        else:
            scratch = tempfile.TemporaryDirectory(prefix="advdefense-")
            metas = unpack(path, Path(scratch.name), most_bytes)
        parts = {name: _open_pair(meta, sample_type, rate) for name, meta in metas.items()}
    except TooLarge:
        raise
    except (json.JSONDecodeError, UnicodeDecodeError) as error:
        raise ValueError(f"cannot read {path} as SigMF: it is not valid JSON: {error}") from error
    except KeyError as error:
        raise ValueError(f"cannot read {path} as SigMF: its metadata lacks {error}") from error
    except (AttributeError, RecursionError, TypeError) as error:
        raise ValueError(
            f"cannot read {path} as SigMF: expected a `global` object, and lists of objects "
            f"as `captures` and `annotations` ({error})"
        ) from error
    except ValueError as error:
        raise ValueError(f"cannot read {path} as SigMF: {error}") from error

    def named(part: Recording) -> Recording:
        def read(keep_alive: object = scratch) -> Iterator[np.ndarray]:
            yield from part.read()

        return replace(part, path=path, read=read)

    return {name: named(part) for name, part in parts.items()}


def _open_pair(meta: Path, sample_type: str | None, rate: float | None) -> Recording:
    if not meta.is_file():
        raise ValueError(f"its metadata file {meta.name} is missing")
    fields = json.loads(meta.read_bytes())
    top = fields["global"]
    if not (sample_type := sample_type or format_named(top["core:datatype"])):
        raise ValueError(f"its core:datatype {top['core:datatype']!r} is unknown; give --format")
    if (channels := index(top, "num_channels")) > 1:
        raise ValueError(f"it has {channels} channels; expected 1")
    if not rate and (rate := number(top, "sample_rate")) and rate < 0:
        raise ValueError(f"its core:sample_rate is {rate:g}; correct it, or give --rate")
    data = _data_file(meta, top)
    dtype, width = layout(sample_type)
    offset = index(top, "offset")
    segments = read_captures(fields.get("captures") or [], offset)
    end = data.stat().st_size - index(top, "trailing_bytes")
    recording = open_spans(data, dtype, width, _spans(segments, width * dtype.itemsize, end))
    if not recording.length:
        raise ValueError("it is empty: the data file holds no samples")
    captures = tuple(capture for capture, _ in segments)
    notes = read_annotations(fields.get("annotations") or [], offset, captures, recording.length)
    if top.get("core:sha512") and top["core:sha512"].lower() != calculate_sha512(data):
        raise ValueError("the data file is damaged: its hash is not the one in core:sha512")
    return replace(
        recording,
        sample_rate=rate or None,
        captures=captures,
        annotations=notes,
        fields=carried_fields(top),
        files=(meta, data),
    )


def _data_file(meta: Path, top: dict[str, Any]) -> Path:
    usual = meta.with_suffix(_PAIR[1])
    named = meta.with_name(top["core:dataset"]) if top.get("core:dataset") else usual
    # Archivers rename the data file after the archive, and leave core:dataset as it was.
    if data := next((path for path in (named, usual) if path.is_file()), None):
        return data
    raise ValueError(f"it is metadata only: the data file {named.name} is missing")


def _spans(segments: Sequence[tuple[Capture, int]], sample_size: int, end: int) -> list[Span]:
    """The bytes that hold samples. SigMFFile.read_samples would return later captures' headers."""
    spans, position, skipped = [], 0, 0
    for capture, header in segments:
        start = capture.start * sample_size + skipped
        if start + header > end:
            raise ValueError(f"it is truncated: it ends before its capture at {capture.start}")
        if header:
            spans.append((position, start))
            position, skipped = start + header, skipped + header
    return [*spans, (position, end)]


def _joined(parts: Sequence[Recording]) -> Recording:
    starts = list(itertools.accumulate((part.length or 0 for part in parts), initial=0))
    placed = list(zip(starts, parts, strict=False))
    return replace(
        parts[0],
        read=lambda: itertools.chain.from_iterable(part.read() for part in parts),
        length=starts[-1],
        captures=tuple(
            replace(capture, start=capture.start + start)
            for start, part in placed
            for capture in part.captures
        ),
        annotations=tuple(
            replace(note, start=note.start + start)
            for start, part in placed
            for note in part.annotations
            if note.start >= 0
        ),
        fields={
            key: value
            for key, value in parts[0].fields.items()
            if all(part.fields.get(key) == value for part in parts)
        },
    )


class _Unjudged(SigMFFile):
    def validate(self) -> None:
        """Fields from an input are carried as they came, even those that the schema refuses."""


def save_sigmf(metadata: dict[str, Any], data: Path, path: Path) -> None:
    """Write the metadata file, or the archive, that `path` names, for the samples in `data`."""
    _Unjudged(metadata, data).tofile(path)
