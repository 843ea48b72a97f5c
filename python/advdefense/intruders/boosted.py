"""Intruders that are boosted trees on features. They are fitted when needed, never stored."""

from collections.abc import Callable

import numpy as np
import scipy.fft
from scipy.signal import fftconvolve
from sklearn.ensemble import HistGradientBoostingClassifier

from ..phy.waveform import Waveform

Features = Callable[[np.ndarray], np.ndarray]  # complex (n, samples) to float (n, features)


class BoostedTrees:
    def __init__(self, features: Features, heard: np.ndarray, labels: np.ndarray) -> None:
        self._features = features
        self._trees = HistGradientBoostingClassifier(
            max_iter=60, learning_rate=0.15, random_state=0
        )
        self._trees.fit(features(heard), labels)

    def probabilities(self, heard: np.ndarray) -> np.ndarray:
        return self._trees.predict_proba(self._features(heard))


def symbol_features(streams: np.ndarray, sps: int) -> np.ndarray:
    """Recover each row's symbol timing blindly, and describe its symbols and its envelope."""
    filtered = fftconvolve(
        streams, Waveform.named("QPSK", sps, 0.35).receive_taps[None], "valid", 1
    )
    filtered /= np.sqrt(np.mean(np.abs(filtered) ** 2, 1, keepdims=True))
    power, time = np.abs(filtered) ** 2, np.arange(filtered.shape[1])
    line = power @ np.exp(2j * np.pi * time / sps) / len(time)
    instants = (np.angle(line)[:, None] / (2 * np.pi) % 1 + np.arange(len(time) // sps - 2)) * sps
    whole = instants.astype(int)
    early, late = (np.take_along_axis(filtered, whole + step, 1) for step in (0, 1))
    symbols = early + (instants - whole) * (late - early)
    return np.column_stack([np.abs(line), power.var(1), constellation_features(symbols)])


def constellation_features(symbols: np.ndarray) -> np.ndarray:
    """Statistics of rows of symbols that a carrier offset does not change."""
    magnitude = np.abs(symbols) + 1e-9
    unit = magnitude / np.sqrt(np.mean(magnitude**2, 1, keepdims=True))
    # Raising an M-fold symmetric constellation to the Mth power leaves one spectral line.
    lines = [
        np.abs(scipy.fft.fft((symbols / magnitude) ** order, 2 * symbols.shape[1])).max(1)
        for order in (1, 2, 4, 8)
    ]
    # Rings of equal power show as lines in the transform of the power's distribution.
    rings = [np.cos(2 * np.pi * (unit**2 - 1) / spacing).mean(1) for spacing in (0.8, 0.4, 8 / 42)]
    moments = [np.mean(unit**order, 1) for order in (1, 4, 6, 8)]
    quantiles = np.quantile(unit, np.linspace(0.05, 0.95, 10), 1)
    return np.column_stack(
        [*(line / symbols.shape[1] for line in lines), *rings, *moments, *quantiles]
    )
