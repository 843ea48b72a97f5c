"""Writes a recording, whole or not at all, in the format that its name gives."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ..files import atomic_output
from .metadata import Annotation, Capture
from .raw import FORMATS, encode, format_named
from .reading import is_sigmf


@dataclass
class Writer:
    write: Callable[[np.ndarray], Any]  # takes complex64 samples
    # Only SigMF holds these. Change them at any time before the recording is closed.
    captures: list[Capture] = field(default_factory=list)
    annotations: list[Annotation] = field(default_factory=list)
    fields: dict[str, Any] = field(default_factory=dict)  # other global fields


def output_files(path: Path) -> list[Path]:
    if path.suffix.lower() in (".sigmf-meta", ".sigmf-data"):
        return [path.with_suffix(".sigmf-meta"), path.with_suffix(".sigmf-data")]
    return [path]


@contextmanager
def write_recording(
    path: Path, sample_rate: float | None = None, frequency: float | None = None
) -> Iterator[Writer]:
    """SigMF, float WAV, or raw samples: cf32 unless the extension names another type."""
    with ExitStack() as stack:
        partials = [stack.enter_context(atomic_output(file)) for file in output_files(path)]
        if path.suffix.lower() in (".wav", ".rf64"):
            import soundfile

            if not sample_rate:
                raise ValueError(f"{path} needs a sample rate: give --rate")
            with soundfile.SoundFile(
                partials[0], "w", round(sample_rate), 2, "FLOAT", format="RF64"
            ) as wav:
                yield Writer(lambda samples: wav.write(samples.view(np.float32).reshape(-1, 2)))
            return

        format = format_named(path.suffix) or "cf32"
        if not format.startswith("c"):
            raise ValueError(f"{path} names a real-valued format, which cannot hold I/Q")
        is_archive = is_sigmf(path) and len(partials) == 1
        data = partials[0].with_name("samples.sigmf-data") if is_archive else partials[-1]
        with data.open("wb") as file:
            writer = Writer(
                lambda samples: file.write(encode(samples, np.dtype(FORMATS[format])).data),
                [Capture(0, frequency)],
            )
            yield writer
        if is_sigmf(path):
            _describe(data, writer, sample_rate).tofile(partials[0])


def _describe(data: Path, writer: Writer, sample_rate: float | None) -> Any:
    from sigmf import SigMFFile

    def stated(fields: dict[str, Any]) -> dict[str, Any]:
        return {f"core:{name}": value for name, value in fields.items() if value is not None}

    top = {"datatype": "cf32_le", "recorder": "gr-advdefense", "sample_rate": sample_rate}
    captures = [
        {**c.fields, **stated({"sample_start": c.start, "frequency": c.frequency})}
        for c in writer.captures
    ]
    notes = [
        {
            **n.fields,
            **stated({"sample_start": n.start, "sample_count": n.count, "label": n.label}),
            **stated(
                dict(zip(("freq_lower_edge", "freq_upper_edge"), n.edges or (), strict=False))
            ),
        }
        for n in sorted(writer.annotations, key=lambda note: note.start)
    ]
    top = writer.fields | stated(top)
    return SigMFFile({"global": top, "captures": captures, "annotations": notes}, data)
