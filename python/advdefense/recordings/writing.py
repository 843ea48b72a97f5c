"""Writes a recording, whole or not at all, in the format that its name gives."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ..files import atomic_output
from .raw import FORMATS, encode, format_named
from .reading import is_sigmf


@dataclass
class Writer:
    write: Callable[[np.ndarray], Any]  # takes complex64 samples
    annotations: list[tuple[int, int, str]] = field(default_factory=list)  # start, count, label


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
                lambda samples: file.write(encode(samples, np.dtype(FORMATS[format])).data)
            )
            yield writer
        if is_sigmf(path):
            _describe(data, writer, sample_rate, frequency).tofile(partials[0])


def _describe(
    data: Path, writer: Writer, sample_rate: float | None, frequency: float | None
) -> Any:
    from sigmf import SigMFFile

    top: dict[str, Any] = {"core:datatype": "cf32_le", "core:recorder": "gr-advdefense"}
    if sample_rate:
        top["core:sample_rate"] = sample_rate
    capture = {"core:sample_start": 0} | (
        {} if frequency is None else {"core:frequency": frequency}
    )
    notes = [
        {
            "core:sample_start": start,
            "core:sample_count": count,
            "core:label": label,
            "core:generator": "gr-advdefense, model-labelled",
        }
        for start, count, label in writer.annotations
    ]
    return SigMFFile({"global": top, "captures": [capture], "annotations": notes}, data)
