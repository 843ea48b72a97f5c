"""The uncloak for recordings of version 1 of the frame."""

import math
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from gnuradio import gr

from ..bindings.native_blocks import END_TAG, pad_end
from ..defenses.first_cloak.receiver import Counts, Receiver
from ..defenses.keyed.keys import load_key
from .chain import Composite
from .frame_block import FrameBlock
from .uncloak import LOST_TAG


class _uncloak(FrameBlock):
    def __init__(self, key_file: str | Path, bandwidth: float) -> None:
        super().__init__("uncloak", [np.complex64], np.complex64)
        self._key, self._bandwidth, self.counts = load_key(key_file), bandwidth, Counts()
        self.receiver = Receiver(self._key, bandwidth, self.counts)
        self._zeros = np.zeros(self.receiver.geometry.length, np.complex64)

    def start(self) -> bool:
        self.receiver = Receiver(self._key, self._bandwidth, self.counts)
        return super().start()

    def take(self, *inputs: np.ndarray) -> None:
        samples = inputs[0]
        if not np.isfinite(samples).all():
            raise ValueError("the input holds a sample that is not finite")
        self._give(self.receiver.push(samples))
        if any(key == END_TAG for _, key, _ in self.input_tags(len(samples))):
            self._give(self.receiver.finish())

    def _give(self, frames: Iterable[np.ndarray | None]) -> None:
        for samples in frames:
            if samples is None:
                self.emit(self._zeros, [(0, LOST_TAG, len(self._zeros))])
            else:
                self.emit(samples)


class first_uncloak(Composite):
    """What `uncloak(..., version=1)` makes."""

    def __init__(self, key_file: str | Path, bandwidth: float) -> None:
        super().__init__("uncloak", gr.sizeof_gr_complex, [gr.sizeof_gr_complex])
        self._core = _uncloak(key_file, bandwidth)
        self.connect(self, pad_end(1, self._core), self._core, self)

    def frame_length(self) -> int:
        """The samples in a frame, on both sides."""
        return self._core.receiver.geometry.length

    def frames(self) -> int:
        """How many it has opened."""
        return self._core.counts.frames

    def frames_lost(self) -> int:
        """How many the sender made that did not open."""
        return self._core.counts.lost

    def rejected(self) -> int:
        """How many arrived whole but did not open: under another key, or too weak to read."""
        return self._core.counts.rejected

    def snr_db(self) -> float:
        """The SNR on the air in the last whole frame, or NaN before the first."""
        return 10 * math.log10(snr) if (snr := self._core.counts.snr) > 0 else math.nan
