"""The middle bins of a long FFT, and their inverse, in a third of the time of the whole.

SciPy uses vector instructions only across several transforms, so this one is split into four.
"""

import itertools

import numpy as np
import scipy.fft

PARTS = 4


class MiddleBins:
    """Between `size` samples, a multiple of 4, and the `count` bins around 0 Hz, lowest first.

    The bins' energy is the samples' mean power, if the other bins are empty.
    """

    def __init__(self, size: int, count: int) -> None:
        self._rows, bins = size // PARTS, np.arange(count) - count // 2
        angles = np.outer(bins, np.arange(PARTS)) / size
        self._turns = np.exp(2j * np.pi * angles).astype(np.complex64)
        self._back = np.ascontiguousarray(self._turns.conj().T) / np.float32(size)
        # Bin k comes from row k of each part's transform, counted round and round.
        edges = [0, *np.flatnonzero(bins % self._rows == 0), count]
        self._runs = [
            (slice(start, end), slice(row := bins[start] % self._rows, row + end - start))
            for start, end in itertools.pairwise(edges)
        ]

    def forward(self, samples: np.ndarray) -> np.ndarray:
        """It overwrites `samples`."""
        parts = scipy.fft.fft(samples.reshape(-1, PARTS), axis=0, overwrite_x=True).T
        return np.concatenate(
            [
                sum(parts[n, rows] * self._back[n, run] for n in range(PARTS))
                for run, rows in self._runs
            ]
        )

    def inverse(self, bins: np.ndarray) -> np.ndarray:
        turned = np.stack([bins] * PARTS, 1) * self._turns
        parts = np.zeros((self._rows, PARTS), np.complex64)
        for run, rows in self._runs:
            parts[rows] += turned[run]
        return scipy.fft.ifft(parts, axis=0, norm="forward", overwrite_x=True).ravel()
