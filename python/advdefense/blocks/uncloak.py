"""The block that gives back what went into a cloak."""

import math
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from gnuradio import gr

from ..bindings.native_blocks import END_TAG, pad_end
from ..defenses.cloak.band import energy
from ..defenses.cloak.receiver import Counts, Receiver
from ..defenses.keyed.keys import load_key
from .chain import Composite
from .frame_block import LONG_BUFFER, FrameBlock

LOST_TAG = "frame_lost"


class _uncloak(FrameBlock):
    def __init__(self, key_file: str | Path, bandwidth: float) -> None:
        super().__init__("uncloak", [np.complex64], np.complex64, LONG_BUFFER)
        self._key, self._bandwidth, self.counts = load_key(key_file), bandwidth, Counts()
        self.receiver = Receiver(self._key, bandwidth, self.counts)
        self._zeros = np.zeros(self.receiver.geometry.length, np.complex64)

    def start(self) -> bool:
        self.receiver = Receiver(self._key, self._bandwidth, self.counts)
        return super().start()

    def take(self, *inputs: np.ndarray) -> None:
        samples = inputs[0]
        if (
            not math.isfinite(energy(samples)) and not np.isfinite(samples).all()
        ):  # the first is quick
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


class uncloak(Composite):
    """A radio's samples to the signal that went into a `cloak`, at its own level, plus noise.

    A lost frame becomes zeros, with a frame_lost tag that gives their number. Between bursts, and
    under a wrong key, nothing comes out.

    Parameters:
        key_file: The sender's.
        bandwidth: The sender's, as a fraction of the same sample rate.
    """

    def __init__(self, key_file: str | Path, bandwidth: float) -> None:
        super().__init__("uncloak", gr.sizeof_gr_complex, [gr.sizeof_gr_complex])
        self._core = _uncloak(key_file, bandwidth)
        ending = pad_end(1, self._core)
        ending.set_min_output_buffer(0, LONG_BUFFER)
        self.connect(self, ending, self._core, self)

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
