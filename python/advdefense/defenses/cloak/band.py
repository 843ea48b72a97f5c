"""Takes a frame's worth of input to the bins of its band and back, and checks what is left out."""

import math

import numpy as np
import scipy.fft

from .frame import PAYLOAD, WIDEST, Geometry

MOST_OUTSIDE = 0.02  # of the input's power
_ADVISED_OUTSIDE = 0.01  # so that the advised bandwidth is not on the limit
# The share is a running mean, so a noise floor between strong bursts does not count for much.
_KEPT = 1 - 1 / 64  # from one frame to the next
_PATIENCE = 3  # frames
LEAST_POWER = 1e-28  # below it, float32 cannot square the bins, and the input counts as silence
_HALF = PAYLOAD // 2


def energy(values: np.ndarray) -> float:
    return float(np.vdot(values, values).real)


class Analyser:
    """Cuts the band out of each frame's input, and refuses input that does not fit in it.

    Parameters:
        geometry: The frame's sizes.
        bandwidth: The input's whole width over the sample rate.
    """

    def __init__(self, geometry: Geometry, bandwidth: float) -> None:
        self._geometry, self._bandwidth = geometry, bandwidth
        places = (np.arange(geometry.fade) + 0.5) / geometry.fade
        self._ramp = np.sin(np.pi / 2 * places).astype(np.float32) ** 2
        self._edge = int(bandwidth / 2 * geometry.excerpt)  # the last bin inside
        self._total = self._outside = 0.0
        self._frames_over = 0
        self._wide_spectrum = np.zeros(geometry.excerpt // 2 + 1)  # by distance from the centre

    def bins(self, samples: np.ndarray) -> np.ndarray:
        """`samples` start `fade` before the frame. Zeros stand for any that are missing."""
        excerpt = self._faded(samples)
        if not math.isfinite(total := energy(excerpt) / len(excerpt)):
            raise ValueError("the input holds a sample that is not finite, or is far too large")
        bins = self._geometry.transform.forward(excerpt)
        inside = energy(bins[_HALF - self._edge : _HALF + self._edge + 1])
        outside = total - inside if total > LEAST_POWER else 0.0
        if outside > MOST_OUTSIDE * total:
            self._note_spectrum(self._faded(samples))
        self._total, self._outside = _KEPT * self._total + total, _KEPT * self._outside + outside
        is_over = self._outside > MOST_OUTSIDE * self._total
        self._frames_over = self._frames_over + 1 if is_over else 0
        if self._frames_over >= _PATIENCE:
            self.check()
        return bins

    def check(self) -> None:
        """Raise an error if the input so far has too much power outside the band."""
        if not self._frames_over:
            return
        within = np.cumsum(self._wide_spectrum) / self._wide_spectrum.sum()
        edges = np.searchsorted(within, [1 - MOST_OUTSIDE, 1 - _ADVISED_OUTSIDE]) + 1
        least, width = 2 * edges / self._geometry.excerpt
        step = 10 ** (math.floor(math.log10(width)) - 1)
        advice = f"a bandwidth of {min(math.ceil(width / step) * step, WIDEST):.2g} would do"
        if least > WIDEST:
            advice = (
                f"it needs a bandwidth of {min(least, 1):.2f}, and the most is {WIDEST}, "
                "so filter it or resample it to a higher rate"
            )
        raise ValueError(
            f"{self._outside / self._total:.1%} of the input's power lies outside a bandwidth of "
            f"{self._bandwidth:.3g} of the sample rate, and the limit is {MOST_OUTSIDE:.0%}; "
            f"{advice}"
        )

    def _faded(self, samples: np.ndarray) -> np.ndarray:
        length, fade = self._geometry.length, self._geometry.fade
        excerpt = np.empty(self._geometry.excerpt, np.complex64)
        excerpt[: len(samples)], excerpt[len(samples) :] = samples, 0
        with np.errstate(invalid="ignore"):  # the caller refuses what is not finite
            excerpt[:fade] *= self._ramp
            excerpt[fade + length : length + 2 * fade] *= self._ramp[::-1]
        return excerpt

    def _note_spectrum(self, excerpt: np.ndarray) -> None:
        distances = np.minimum(bins := np.arange(len(excerpt)), len(excerpt) - bins)
        self._wide_spectrum *= _KEPT
        self._wide_spectrum += np.bincount(
            distances, np.abs(scipy.fft.fft(excerpt), dtype=float) ** 2
        )


def synthesise(bins: np.ndarray, geometry: Geometry) -> np.ndarray:
    """The frame's own samples, from the bins that an `Analyser` gave."""
    return geometry.transform.inverse(bins)[geometry.fade : geometry.fade + geometry.length]
