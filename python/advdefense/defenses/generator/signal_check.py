"""Stops a signal that is plainly not what was declared: the wrong network would not hide it."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ...phy.modem import nearest_point
from ...phy.modulations import MODULATIONS, PAPER_CLASSES, Modulation
from ...phy.waveform import Waveform
from ..interface import Burst

_STRETCH = 384  # symbols judged at a time
_SHORTEST = 96  # symbols; fewer tell nothing
_REST = 16384  # symbols that pass unjudged after a good stretch
_PATIENCE = 3  # bad stretches in a row; a preamble in another modulation may fill two


class SignalCheck:
    """Judges stretches of one declared waveform, across however many bursts."""

    def __init__(self, waveform: Waveform) -> None:
        self.waveform = waveform
        self._held = np.empty(0, np.complex64)
        self._unchecked = 0  # samples until the next stretch
        self._faults: list[str] = []
        self._has_passed = False
        self._peak = 0.0

    def add(self, samples: np.ndarray) -> None:
        length = _STRETCH * self.waveform.sps
        while len(samples) > self._unchecked:
            start, self._unchecked = self._unchecked, 0
            end = start + length - len(self._held)
            self._held, samples = np.concatenate([self._held, samples[start:end]]), samples[end:]
            if len(self._held) == length:
                stretch, self._held = self._held, self._held[:0]
                self._judge(stretch)
        self._unchecked -= len(samples)

    def end_burst(self) -> None:
        rest, self._held = self._held, self._held[:0]
        shortest = _SHORTEST * self.waveform.sps
        if len(rest) >= shortest:
            # The later half, because a short burst may be mostly preamble.
            self._judge(rest[-max(shortest, len(rest) // 2) :])
        if self._faults and not self._has_passed:
            self._stop()

    def _judge(self, samples: np.ndarray) -> None:
        peak = float(np.abs(samples).max())
        self._peak = max(self._peak, peak)
        if peak < 1e-6 * self._peak:  # rounding residue between bursts
            return
        if fault := describe_mismatch(samples / np.float32(peak), self.waveform):
            self._faults.append(fault)
            if len(self._faults) >= _PATIENCE:
                self._stop()
        else:
            self._faults, self._has_passed = [], True
            self._unchecked = _REST * self.waveform.sps

    def _stop(self) -> None:
        raise ValueError(
            f"the signal is not {self.waveform.modulation.name} at {self.waveform.sps} samples "
            f"per symbol, so it would go out undefended: {self._faults[-1]}"
        )


@dataclass(frozen=True)
class CheckedBurst:
    inner: Burst
    check: SignalCheck

    def push(self, samples: np.ndarray) -> np.ndarray:
        self.check.add(samples)
        return self.inner.push(samples)

    def finish(self) -> np.ndarray:
        self.check.end_burst()
        return self.inner.finish()


def describe_mismatch(samples: np.ndarray, waveform: Waveform) -> str:
    """Why `samples` are not `waveform`, or "" if they may be."""
    modulation, sps = waveform.modulation, waveform.sps
    power = np.abs(samples) ** 2
    filtered = np.convolve(samples, waveform.receive_taps.astype(np.complex64), "valid")
    filtered = filtered[: len(filtered) // sps * sps]
    if np.mean(np.abs(filtered) ** 2) < 0.62 * power.mean():
        return "too much of its power lies outside that band"
    is_flat = np.median(np.abs(power[sps // 2 :] - power[: -sps // 2])) < 0.01 * power.mean()
    if modulation.is_fsk:
        return _fsk_mismatch(filtered, waveform) if is_flat else "its envelope is not constant"
    if is_flat:
        return "its envelope is constant, as for FSK or for data that is not scrambled"

    symbols = _at_peaks(filtered, np.abs(filtered) ** 2, sps)
    symbols = symbols / np.sqrt(np.mean(np.abs(symbols) ** 2))
    if np.vdot(symbols[:-1], symbols[1:]).real > 0.48 * len(symbols):
        return "its symbols repeat, as at a lower rate or for data that is not scrambled"
    for other in map(MODULATIONS.__getitem__, PAPER_CLASSES):
        is_sparser = not other.is_fsk and len(other.points) < len(modulation.points)
        if is_sparser and _share_on_points(symbols[-_SHORTEST:], other, (1.0,)) > 0.95:
            return f"its symbols are those of {other.name}"
    if _share_on_points(symbols, modulation, (1.0, 0.93, 1.07, 0.86, 1.15)) < 0.65:
        return "its symbols are not on that constellation"
    return ""


def _fsk_mismatch(filtered: np.ndarray, waveform: Waveform) -> str:
    sps = waveform.sps
    frequency = np.angle(np.roll(filtered, -1) * np.roll(filtered, 1).conj()) * sps / (2 * np.pi)
    steps = _at_peaks(frequency, frequency**2, sps)[1:-1]  # in half turns a symbol, so +-h
    index = np.sqrt(np.mean(steps**2))
    if index < 0.05:
        return "it is an unmodulated carrier"
    if np.mean(np.sign(steps[1:] * steps[:-1])) > 0.4 or np.std(np.abs(steps)) > 0.33 * index:
        return "its frequency does not step at that rate, or its data is not scrambled"
    if not waveform.modulation.gaussian_bt and not 0.4 < index < 0.68:
        return f"its modulation index is near {index:.1f}, not 0.5"
    return ""


def _at_peaks(values: np.ndarray, strength: np.ndarray, sps: int) -> np.ndarray:
    """`values` once a symbol, at the phase where `strength` is greatest."""
    rows = strength.reshape(-1, sps)
    window = np.sin(np.pi * np.arange(len(strength)) / len(strength)).reshape(rows.shape) ** 2
    line = (rows * window).sum(0) @ np.exp(2j * np.pi * np.arange(sps) / sps)
    times = np.angle(line) / (2 * np.pi) % 1 * sps + np.arange(0, len(values) - sps, sps)
    whole = times.astype(int)
    return values[whole] + (times - whole) * (values[whole + 1] - values[whole])


def _share_on_points(
    symbols: np.ndarray, modulation: Modulation, scales: tuple[float, ...]
) -> float:
    """The share of symbols that lie on the constellation, at the best rotation and scale."""
    points, order, radius = _geometry(modulation)
    turn = np.exp(-1j * np.angle(np.sum(symbols**order) / np.sum(points**order)) / order)
    best = 0.0
    for scale in scales:
        fitted = (symbols * turn * scale).astype(np.complex64)
        for _ in range(4):
            nearest = points[nearest_point(fitted, modulation)]
            best = max(best, float(np.mean(np.abs(fitted - nearest) < radius)))
            if best > 0.95 or (len(scales) == 1 and best < 0.5):
                return best
            fitted *= np.vdot(fitted, nearest) / np.vdot(fitted, fitted)
    return best


@lru_cache
def _geometry(modulation: Modulation) -> tuple[np.ndarray, int, float]:
    """The points, their rotational symmetry, and how near a symbol must be to count as on one."""
    points = np.array(modulation.points, np.complex64)
    order = next(order for order in (2, 4, 8) if abs(np.mean(points**order)) > 0.1)
    return points, order, min(0.2, 0.28 * float(np.abs(points[1:] - points[0]).min()))
