"""Fits constellations to symbols whose carrier is not yet known, and scores each fit."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import scipy.fft
from scipy.ndimage import uniform_filter1d

from ..phy.modulations import MODULATIONS
from .spectrum import TINY, power_of, turn

_SCORED = 1024  # symbols: enough to part any two alphabets that the noise lets be parted
_RADII = np.linspace(0, 2.5, 64)
_SEGMENT = 256  # symbols, over which a drifting carrier is taken as steady
HALF_PI_BPSK = "PI2BPSK"


@dataclass(frozen=True)
class Alphabet:
    name: str
    points: tuple[complex, ...]  # at unit power
    twist: float = 0.0  # cycles by which it turns from one symbol to the next


@dataclass(frozen=True)
class Fit:
    """What the synchronising listener makes of a signal, if it is `name`."""

    name: str
    score: float  # nats a symbol by which this explains the symbols better than Gaussian noise
    error: float  # the share of the power that it leaves unexplained
    symbols: np.ndarray  # synchronised, at unit power
    carrier: np.ndarray | None  # cycles at each symbol, without the jitter; None if not locked


def _grid(side: int) -> np.ndarray:
    levels = np.arange(1.0 - side, side, 2)
    return np.add.outer(levels, 1j * levels).ravel()


@cache
def alphabets() -> tuple[Alphabet, ...]:
    """Ours, and common ones that we do not send, so that those are not taken for ours."""
    ours = [m for m in MODULATIONS.values() if not m.is_fsk and not m.staggered]
    others = {
        "16PSK": np.exp(2j * np.pi * np.arange(16) / 16),
        "QAM32": _grid(6)[np.abs(_grid(6)) < 7],
        "QAM256": _grid(16),
        "8ASK": np.arange(-7, 8, 2) + 0j,
    }
    known = [
        *(Alphabet(m.name, m.points, m.turn) for m in ours),
        *(Alphabet(name, tuple(x / np.sqrt(power_of(x).mean()))) for name, x in others.items()),
        Alphabet(HALF_PI_BPSK, MODULATIONS["BPSK"].points, 1 / 4),
    ]
    return tuple(sorted(known, key=lambda alphabet: len(alphabet.points)))


def alphabet_named(name: str) -> Alphabet:
    return next(alphabet for alphabet in alphabets() if alphabet.name == name)


def kurtosis(samples: np.ndarray) -> float:
    """The mean of the squared power over the square of its mean: 1 for PSK, and 2 for noise."""
    power = power_of(samples).astype(float)
    return float(power @ power / len(power) / (power.mean() ** 2 + TINY))


def levelled(symbols: np.ndarray, span: int = 512) -> np.ndarray:
    """At unit power throughout, against slow fading and a receiver's gain control."""
    level = uniform_filter1d(power_of(symbols).astype(float), span)
    symbols = symbols / np.sqrt(np.maximum(level, 1e-3 * level.max()) + TINY)
    return (symbols / np.sqrt(power_of(symbols).mean() + TINY)).astype(np.complex64)


def fit_alphabets(symbols: np.ndarray) -> list[Fit]:
    """The fit of each alphabet that unit-power `symbols` could come from, best first."""
    measured = kurtosis(symbols)
    slack = 0.05 + 3 * (measured - 1) / len(symbols) ** 0.5
    fits, enough = [], np.inf
    for alphabet in alphabets():
        points = np.array(alphabet.points)
        # Noise only ever raises the kurtosis.
        if len(points) <= enough and kurtosis(points) < measured + slack:
            fits.append(fit_alphabet(symbols, alphabet))
            # Clusters this tight hide no finer ones, so larger alphabets need not be tried.
            if fits[-1].error < np.sort(power_of(points - points[0]))[1] / 48:
                enough = len(points)
    return sorted(fits, key=lambda fit: -fit.score)


def fit_alphabet(symbols: np.ndarray, alphabet: Alphabet) -> Fit:
    points, time = np.array(alphabet.points, np.complex64), np.arange(len(symbols))
    # Noise of power N takes the kurtosis from k to 2 - (2 - k)(1 - N)^2.
    share = np.clip((2 - kurtosis(symbols)) / (2 - kurtosis(points)), 0.1, 1)
    noise = 2.0 ** round(np.log2(max(1 - share**0.5, 0.008)))
    order, weights, quality = _harmonic(alphabet.points, noise)
    symbols = turn(symbols, -alphabet.twist * time)
    radius = np.abs(symbols)
    tone = weights[np.minimum(np.rint(radius / _RADII[1]), len(_RADII) - 1).astype(int)]
    tone = tone * np.exp(1j * order * np.angle(symbols))
    # Further off than this, one alphabet's line is where a twisted one's would be.
    cycles, is_locked = follow_tone(tone, reach=0.25)
    span = int(np.clip(24 / (quality + TINY), 32, 1024))  # gives the tone an SNR of 14 dB
    wander = np.unwrap(np.angle(uniform_filter1d(turn(tone, -cycles), span))) / (2 * np.pi)
    symbols = turn(symbols, -(cycles + wander) / order)
    chosen = symbols[:: -(-len(symbols) // _SCORED)]
    # The tone leaves `order` phases open, which an alphabet of less symmetry tells apart.
    turns = np.exp(2j * np.pi * np.arange(order // _symmetry(alphabet.points)) / order)
    scores = [_score(chosen * np.complex64(each), points, noise) for each in turns]
    score, error = max(scores)
    symbols = turn(symbols, alphabet.twist * time + scores.index((score, error)) / order)
    carrier = (cycles + uniform_filter1d(wander, 64, mode="nearest")) / order
    # A phase that is fitted afresh in each span gains about 1 / span by chance.
    return Fit(alphabet.name, score - 1 / span, error, symbols, carrier if is_locked else None)


@cache
def _symmetry(points: tuple[complex, ...]) -> int:
    """Into how many equal turns the alphabet divides, each of which maps it onto itself."""
    alphabet = np.array(points)
    return next(
        order
        for order in (16, 8, 4, 2, 1)
        if np.abs(alphabet[:, None] * np.exp(2j * np.pi / order) - alphabet).min(1).max() < 1e-3
    )


@cache
def _harmonic(points: tuple[complex, ...], noise: float) -> tuple[int, np.ndarray, float]:
    """The multiple of the phase that best removes the data, a weight by radius, and their SNR.

    The weight is what that multiple of the phase is expected to be at each radius, conjugated.
    """
    alphabet = np.array(points)
    near = np.exp(-((_RADII[:, None] - np.abs(alphabet)) ** 2) / noise) + TINY
    best = (0, _RADII, -1.0)
    for order in (2, 4, 8, 12, 16):
        blur = np.exp(-(order**2) * noise / (4 * power_of(alphabet)))
        weights = near @ (blur * np.exp(-1j * order * np.angle(alphabet))) / near.sum(1)
        quality = float(near.sum(1) @ power_of(weights) / near.sum())
        # A higher order has to be much better, since it can follow less of a frequency offset.
        if quality > 2.5 * best[2] and order % _symmetry(points) == 0:
            best = (order, weights, quality)
    return best


def follow_tone(tone: np.ndarray, reach: float) -> tuple[np.ndarray, bool]:
    """The phase, in cycles, of a steady or gliding tone within `reach`, and whether it is sure."""
    time, tone = np.arange(len(tone)) - len(tone) / 2, tone.astype(np.complex64)
    glides = [0.0]
    if (count := len(tone) // _SEGMENT) >= 3:
        size = 2 * _SEGMENT
        rows = power_of(scipy.fft.fft(tone[: count * _SEGMENT].reshape(count, -1), size))
        slopes = np.arange(-8 * count, 8 * count + 1) / count  # bins a segment
        shifts = np.rint(slopes[:, None] * (np.arange(count) - (count - 1) / 2)).astype(int)
        half = int(reach * size)
        spans = np.lib.stride_tricks.sliding_window_view(np.tile(rows, 2), 2 * half + 1, 1)
        sums = spans[np.arange(count), (shifts - half) % size].sum(1).max(1)
        if sums.max() > 1.05 * sums[len(sums) // 2]:
            glides.append(slopes[sums.argmax()] / size / _SEGMENT)
    elif len(tone) > 64:
        glides += [step / len(tone) ** 2 for step in (-4, 4)]
    size = scipy.fft.next_fast_len(2 * len(tone))
    bins = np.arange(-int(reach * size), int(reach * size) + 1)
    bends = np.array(glides)[:, None] * time**2 / 2
    power = power_of(scipy.fft.fft(turn(tone, -bends), size)[:, bins])
    power[1:] *= 0.8  # a glide has to earn its place
    row, column = np.unravel_index(power.argmax(), power.shape)
    # Noise passes 16 times its mean in one bin of ten million.
    is_locked = power[row, column] > 16 * power_of(tone).sum()
    return bends[row] + bins[column] / size * time, bool(is_locked)


def _score(symbols: np.ndarray, points: np.ndarray, noise: float) -> tuple[float, float]:
    """The mean log-likelihood over that of Gaussian noise, and the error, both fitted by EM."""
    gain, total = complex(np.sqrt(1 - noise)), float(power_of(symbols).mean())
    for _ in range(3):
        closeness = power_of(symbols[:, None] - np.complex64(gain) * points) / np.float32(-noise)
        nearest = closeness.max(1, keepdims=True)
        shares = np.exp(np.maximum(closeness - nearest, -30))
        sums = shares.sum(1, keepdims=True)
        score = np.mean(nearest + np.log(sums)) + np.log(total / noise / len(points)) + 1
        shares /= sums
        energy = float(shares.sum(0) @ power_of(points))
        gain = complex(symbols @ (shares @ points.real - 1j * (shares @ points.imag))) / energy
        noise = max(total - abs(gain) ** 2 * energy / len(symbols), 2e-3)
    return float(score), noise
