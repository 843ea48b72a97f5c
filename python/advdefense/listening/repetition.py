"""Tells the symbols that say something new from runs, preambles and messages that repeat.

Those fit a smaller alphabet than the one that sent them, or fit a wrong one over and over.
"""

import numpy as np
import scipy.fft
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from .spectrum import TINY, power_of, spectrogram

_LAG = 8  # symbols: a byte that is sent over and over has a period that divides this
_SPAN = 32  # symbols, of which random BPSK matches 29 once in 800,000 tries
_ALIKE = 0.8  # a correlation. At the weakest Es/N0 that gets a name, a true copy has 0.86
_SPECTRUM = 64  # bins, which resolve whatever our longest equaliser can do
_FORETOLD = 0.3  # a correlation. Text has less, and two merged symbols have 0.5
_OVERLAP = 64  # symbols that two copies must share: chance is then 6 standard errors away


def fresh(symbols: np.ndarray) -> np.ndarray:
    """A weight of 0 for each symbol in a run or a short pattern, and otherwise of 1.

    Complex symbols may be on any carrier. Real ones are levels, with any offset.
    """
    weights = np.ones(len(symbols), np.float32)
    if len(symbols) < _LAG + _SPAN:
        return weights
    new, old = symbols[_LAG:], symbols[:-_LAG]
    if np.iscomplexobj(symbols):
        power = uniform_filter1d(power_of(new) + power_of(old), _SPAN, mode="constant") / 2
        is_stale = (
            np.abs(uniform_filter1d(new * old.conj(), _SPAN, mode="constant")) > _ALIKE * power
        )
    else:
        change = uniform_filter1d((new - old) ** 2, _SPAN)
        is_stale = change < (1 - _ALIKE) * np.sort(change)[-_SPAN]
    if is_stale.any():
        weights[_LAG // 2 : -_LAG // 2] = is_stale
        weights[: _LAG // 2], weights[-_LAG // 2 :] = is_stale[0], is_stale[-1]
        weights = 1 - maximum_filter1d(weights, _SPAN)
    return weights


def redundancy(symbols: np.ndarray, weights: np.ndarray) -> float:
    """The nats a symbol that a linear predictor would gain: 0 for a flat spectrum."""
    size = _SPECTRUM if len(symbols) >= 8 * _SPECTRUM else _SPECTRUM // 4
    cells = spectrogram(symbols * weights, size)
    density = cells.mean(0) + TINY
    return float(np.log(density.mean()) - np.log(density).mean() - 0.5 / len(cells))


def is_like_data(symbols: np.ndarray, weights: np.ndarray) -> bool:
    """Whether a symbol says little of the next one, and a turn in phase little of the next turn.

    FSK reaches a few phases as PSK does, and an equaliser can merge two symbols into one of a
    larger alphabet, but neither can then take them in any order.
    """
    values = symbols[weights > 0]
    values = values - values.mean()
    turns = values[1:] * values[:-1].conj()
    likeness = abs(turns.mean()) / (power_of(values).mean() + TINY)
    steadiness = abs(np.vdot(turns[:-1], turns[1:])) / (power_of(turns).sum() + TINY)
    return bool(max(likeness, steadiness) < _FORETOLD + 1 / len(values) ** 0.5)


def distinct(symbols: np.ndarray, weights: np.ndarray) -> int:
    """How many of the symbols that have weight are not copies of an earlier message."""
    count, values = int(weights.sum()), symbols * weights
    if count < 2 * _OVERLAP:
        return count
    bins = scipy.fft.fft(values, scipy.fft.next_fast_len(2 * len(values)))
    echoes = power_of(scipy.fft.ifft(power_of(bins))[1 : len(values)])
    energy = power_of(values).cumsum(dtype=float)
    early, late = energy[-2::-1], energy[-1] - energy[:-1]
    is_copy = echoes > _ALIKE**2 * early * late + TINY
    is_copy[: is_copy.argmin()] = False  # neighbours that are alike are not yet a repeat
    is_copy &= np.minimum(early, late) > _OVERLAP * energy[-1] / count
    return min(count, int(is_copy.argmax()) + 1) if is_copy.any() else count
