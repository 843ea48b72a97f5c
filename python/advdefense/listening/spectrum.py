"""Tuning, filtering and resampling of a stretch of samples, all through one FFT."""

from collections.abc import Callable

import numpy as np
import scipy.fft
from scipy.special import fdtri

TINY = 1e-30


def power_of(samples: np.ndarray) -> np.ndarray:
    return samples.real**2 + samples.imag**2


def turn(samples: np.ndarray, cycles: np.ndarray) -> np.ndarray:
    """Each sample with its phase advanced by its entry of `cycles`."""
    angle = (2 * np.pi * (cycles - np.rint(cycles))).astype(np.float32)
    return samples * (np.cos(angle) + 1j * np.sin(angle))


def between(low: float, high: float) -> Callable[[np.ndarray], np.ndarray]:
    """A response that passes `low` to `high`, with soft edges that keep its ringing short."""
    edge = (high - low) / 16
    return lambda f: np.sin(np.pi / 2 * np.clip(np.minimum(f - low, high - f) / edge, 0, 1))


class Spectrum:
    """The Fourier transform of a stretch of samples."""

    def __init__(self, samples: np.ndarray) -> None:
        self.length = len(samples)
        # The padding keeps a filter from wrapping the end round to the start.
        self._bins = scipy.fft.fft(samples, scipy.fft.next_fast_len(self.length * 33 // 32 + 16))

    def tune(
        self,
        centre: float,
        rate: float,
        response: Callable[[np.ndarray], np.ndarray],
        exact: bool = False,
    ) -> tuple[np.ndarray, float]:
        """The band about `centre` at baseband, and its true rate, in outputs an input sample.

        Parameters:
            centre: The frequency that moves to zero.
            rate: The rate wanted. It is rounded up to suit the FFT, unless `exact`.
            response: The filter's gain at each distance from `centre`.
            exact: Keep to `rate` within half a sample over the whole stretch.
        """
        size = len(self._bins)
        count = max(2, round(rate * size))
        count = count if exact else scipy.fft.next_fast_len(count)
        kept, middle = min(count, size), round(centre * size)
        steps = np.arange(kept) - kept // 2
        bins = np.zeros(count, np.complex64)
        bins[steps] = self._bins[(steps + middle) % size] * response(steps / size)
        rate = count / size
        samples = scipy.fft.ifft(bins, overwrite_x=True)[: max(1, round(self.length * rate))] * rate
        return turn(samples, (middle / size - centre) / rate * np.arange(len(samples))), rate


def spectrogram(samples: np.ndarray, size: int) -> np.ndarray:
    """Power densities `(frames, size)` from -0.5 to 0.5, in Hann windows that overlap by half.

    White noise has its own power in every cell, on average.
    """
    window = np.hanning(size + 1)[:size].astype(np.float32)
    frames = np.lib.stride_tricks.sliding_window_view(samples, size)[:: size // 2]
    cells = power_of(scipy.fft.fft(frames * (window / np.linalg.norm(window))))
    return scipy.fft.fftshift(cells, 1)


def without_dc(samples: np.ndarray) -> np.ndarray:
    """Less the receiver's DC offset, which is read in the idle air if there is any."""
    count = int(np.clip(len(samples) // 256, 16, 64))
    rows = samples[: len(samples) // count * count].reshape(count, -1)
    means = rows.mean(1, dtype=complex)
    guess = np.median(means.real) + 1j * np.median(means.imag)
    power = power_of(rows - np.complex64(guess)).mean(1)
    if np.count_nonzero(is_idle := power < power.max() / 30) >= 4:
        means = means[is_idle]
    # A short signal has a mean of its own, and taking that away would shift its constellation.
    # One in 400 passes this F test by chance.
    chance = fdtri(2, 2 * len(means) - 2, 1 - 1 / 400) * means.var(ddof=1) / len(means)
    return samples - np.complex64(means.mean()) if abs(means.mean()) ** 2 > chance else samples
