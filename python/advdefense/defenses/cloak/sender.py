"""Turns a stream of samples into cloaked frames. It knows nothing of the scheduler."""

from dataclasses import dataclass

import numpy as np

from ..keyed.keys import Key
from .backlog import Backlog
from .band import Analyser
from .frame import Geometry
from .sealing import OLDEST, Contents, first_nonce, next_nonce, seal


@dataclass(frozen=True)
class SentFrame:
    samples: np.ndarray
    starts_burst: bool
    ends_burst: bool


class Sender:
    """Gives as many samples as it takes, with each burst rounded up to whole frames.

    Parameters:
        key: The key that both ends hold.
        bandwidth: The input's whole width over the sample rate.
    """

    def __init__(self, key: Key, bandwidth: float) -> None:
        self.geometry = Geometry.for_bandwidth(bandwidth)
        self._key, self._nonce = key, first_nonce()
        self._analyser = Analyser(self.geometry, bandwidth)
        self._input, self._sent = Backlog(self.geometry.fade), 0
        self._is_in_burst, self._age = False, 0

    @property
    def held(self) -> int:
        """How many samples wait for their frame to fill."""
        return self._input.end - self._sent

    def push(self, samples: np.ndarray) -> list[SentFrame]:
        """Take more of a burst, and give the frames that are complete."""
        self._input.append(samples)
        frames = []
        while self.held >= self.geometry.length + self.geometry.fade:
            frames.append(self._next_frame(ends_burst=False))
        return frames

    def flush(self, ends_burst: bool = True) -> list[SentFrame]:
        """Give all that is held, with silence after it. An open burst gets at least one frame."""
        frames = []
        while self.held > self.geometry.length:
            frames.append(self._next_frame(ends_burst=False))
        if self.held or self._is_in_burst or not ends_burst:
            frames.append(self._next_frame(ends_burst))
        self._input, self._sent = Backlog(self.geometry.fade), 0
        return frames

    def filler(self) -> SentFrame:
        """A frame that keeps the air busy and carries no samples. What is held stays so."""
        return self._sealed(np.empty(0, np.complex64), ends_burst=False)

    def check(self) -> None:
        """At the end of the input: raise an error if it did not fit in the band."""
        self._analyser.check()

    def _next_frame(self, ends_burst: bool) -> SentFrame:
        length, fade = self.geometry.length, self.geometry.fade
        bins = self._analyser.bins(self._input.view(self._sent - fade, self._sent + length + fade))
        self._sent += length
        self._input.forget_before(self._sent - fade)
        return self._sealed(bins, ends_burst)

    def _sealed(self, bins: np.ndarray, ends_burst: bool) -> SentFrame:
        contents = Contents(bins, ends_burst, self._age)
        self._nonce, self._age = next_nonce(self._nonce), min(self._age + 1, OLDEST)
        samples = self.geometry.modulate(seal(contents, self._key, self._nonce))
        starts_burst, self._is_in_burst = not self._is_in_burst, not ends_burst
        return SentFrame(samples, starts_burst, ends_burst)
