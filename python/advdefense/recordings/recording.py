"""A recording of any format, read in chunks."""

import bisect
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from .metadata import Annotation, Capture

CHUNK = 1 << 16  # samples


@dataclass(frozen=True)
class Recording:
    """Samples, and what their file says about them. `reading.open_recording` makes one."""

    path: Path
    read: Callable[[], Iterator[np.ndarray]]  # float32 (samples, 2), or (samples, 1) if real
    is_real: bool = False
    length: int | None = None  # samples; a pipe's is not known
    sample_rate: float | None = None  # Hz
    captures: tuple[Capture, ...] = (Capture(0),)  # in order; the first starts at 0
    annotations: tuple[Annotation, ...] = ()
    fields: Mapping[str, Any] = field(default_factory=dict)  # SigMF's other global fields
    files: tuple[Path, ...] = ()  # any others that it consists of

    @property
    def frequency(self) -> float | None:
        """Hz at the centre of the band, when the recording starts."""
        return self.captures[0].frequency

    def baseband_edges(self, note: Annotation) -> tuple[float, float] | None:
        """The note's frequency edges, as offsets in Hz from the centre of its capture."""
        if not note.edges:
            return None
        number = bisect.bisect_right(self.captures, max(note.start, 0), key=lambda c: c.start)
        centre, middle = self.captures[number - 1].frequency or 0.0, sum(note.edges) / 2
        if abs(middle) < abs(middle - centre):  # some writers give offsets, whatever the centre
            return note.edges
        return note.edges[0] - centre, note.edges[1] - centre

    def chunks(self) -> Iterator[np.ndarray]:
        """Finite complex64 samples. Real data comes with Q at zero.

        While a pipe is stalled, the chunks are empty.
        """
        position = 0
        for values in self.read():
            if not np.isfinite(values).all():
                index = position + int(np.isfinite(values).all(1).argmin())
                raise ValueError(
                    f"sample {index} of {self.path} is not finite: "
                    "the file is damaged, or not in the format that it was read as"
                )
            position += len(values)
            yield (
                values[:, 0].astype(np.complex64)
                if self.is_real
                else values.view(np.complex64)[:, 0]
            )
        if not position:
            raise ValueError(f"{self.path} is empty: it holds no samples")

    def require_iq(self, advice: str = "") -> "Recording":
        if self.is_real:
            raise ValueError(f"{self.path} holds real-valued samples, not I/Q{advice}")
        return self
