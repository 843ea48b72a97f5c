"""Finds the bands of a spectrum that stand over the noise."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy.ndimage import median_filter, uniform_filter1d
from scipy.signal import find_peaks
from scipy.special import gammainccinv

from .lines import CERTAIN, strongest_lines
from .spectrum import TINY, Spectrum, between, power_of, spectrogram

_AVERAGES = 32  # a signal of K symbols then spans about K / 32 bins, whatever its rate
_SIZES = (32, 4096)  # of the FFT
_PROMINENCE_DB = 3.5  # noise, averaged so, ripples by 0.45 dB RMS; this is 4 of those each way
_CORE_DB = 8.0  # under the peak: below FSK's ripple, and above the first sidelobe of any pulse
_SKIRT_DB = 30.0
_RANGE_DB = 70.0  # under the strongest band: further down lie its own leakage and rounding
_MOST_BANDS = 64
_TILES = ((1, 32), (8, 4), (8, 32), (64, 4))  # frames by bins, in which a short burst may show


@dataclass(frozen=True)
class Band:
    """Edges may pass 0.5 or -0.5, since the spectrum of I/Q samples is a circle."""

    low: float  # `low` to `high` is the core, within 8 dB of the peak
    high: float
    skirts: tuple[float, float]  # where it meets the noise, or is 30 dB down
    room: tuple[float, float]  # what is free of other bands of any consequence
    power: float
    noise: float  # the density beside it

    @property
    def centre(self) -> float:
        return (self.low + self.high) / 2

    @property
    def width(self) -> float:
        return self.high - self.low

    def holds(self, frequency: float) -> bool:
        return (frequency - self.skirts[0]) % 1 <= self.skirts[1] - self.skirts[0]


def find_bands(samples: np.ndarray, is_real: bool, brief: bool = False) -> list[Band]:
    """The bands in complex `samples`, strongest first.

    Parameters:
        samples: With no DC.
        is_real: Q is zero, so only the positive frequencies count.
        brief: Also find bursts that are too short to show in the mean spectrum.
    """
    size = int(np.clip(2 ** round(np.log2(len(samples) / _AVERAGES)), *_SIZES))
    if len(samples) < 2 * size:
        return []
    bands = _at_resolution(samples, is_real, brief, size)
    while _is_comb(bands, size) and size >= 4 * _SIZES[0]:
        bands = _at_resolution(samples, is_real, brief, size := size // 4)
    spectrum = cache(lambda: Spectrum(samples))
    bands = _without_sidelobes(_join_notched(_join_alternating(bands, spectrum), spectrum))
    bands = [_with_room(band, bands, is_real) for band in bands]
    return sorted(bands, key=lambda band: -band.power)


def _at_resolution(samples: np.ndarray, is_real: bool, brief: bool, size: int) -> list[Band]:
    cells = spectrogram(samples, size)[:, size // 2 * is_real :]
    density = cells.mean(0, dtype=float) + TINY
    if brief:
        density *= _burstiness(cells / density.astype(np.float32))
    # The circle is cut at its quietest point.
    first = 0 if is_real else int(uniform_filter1d(density, size // 16, mode="wrap").argmin())
    density = np.maximum(np.roll(density, -first), density.max() * 10 ** (-_RANGE_DB / 10))
    origin = 0.0 if is_real else first / size - 0.5
    return _bands_in(density, origin, size, max(1.0, (2 * _AVERAGES / len(cells)) ** 0.5))


def _is_comb(bands: list[Band], size: int) -> bool:
    """A message that is sent over and over breaks its band into a crowd of lines."""
    lines = np.sort(
        [b.centre for b in bands if b.width * size < 6 and b.power > bands[0].power / 30]
    )
    return len(lines) >= 8 and np.median(np.diff(lines)) * size < 24


def _burstiness(ratios: np.ndarray) -> np.ndarray:
    """For each bin, how far its loudest tile exceeds the most that a steady signal would reach."""
    excess = np.ones(ratios.shape[1])
    for frames, bins in _TILES:
        if len(ratios) >= 4 * frames and ratios.shape[1] >= 4 * bins:
            rows = ratios[: len(ratios) // frames * frames].reshape(-1, frames, ratios.shape[1])
            tiles = uniform_filter1d(rows.mean(1), bins, axis=1)
            freedom = frames * bins / 2  # Hann windows make neighbouring cells alike
            steady = gammainccinv(freedom, 1e-3 / tiles.size) / freedom
            excess = np.maximum(excess, tiles.max(0) / steady)
    return excess


def _bands_in(density: np.ndarray, origin: float, size: int, roughness: float) -> list[Band]:
    # The median hides spurs and the lines of a preamble. A second look finds what is that narrow.
    broad = uniform_filter1d(median_filter(density, 7, mode="mirror"), 3)
    claimed = np.zeros(len(density), bool)
    bands: list[Band] = []
    for smooth, least_db in ((broad, _PROMINENCE_DB), (density, 2 * _PROMINENCE_DB)):
        level = 10 * np.log10(smooth)
        # The ends count as floor, so that a band which touches one is still a peak.
        floor = np.quantile(level, 0.1)
        peaks, found = find_peaks(np.r_[floor, level, floor], prominence=least_db * roughness)
        for index in np.argsort(-level[peaks - 1]):
            peak, rise = peaks[index] - 1, found["prominences"][index]
            if claimed[peak] or len(bands) == _MOST_BANDS:
                continue
            low, high = _run(level, peak, level[peak] - min(_CORE_DB, 0.6 * rise))
            if claimed[int(np.ceil(low)) : int(high) + 1].any():
                continue
            noise = _noise_beside(broad, low, high)
            cut = max(level[peak] - _SKIRT_DB, 10 * np.log10(2 * noise))
            left, right = _run(level, peak, min(cut, level[peak] - 1))
            width = high - low
            # Echoes and preambles tilt the top of a band, but barely move its steep lower edges.
            foot = _run(level, peak, max(cut + 3, level[peak] - 2 * _CORE_DB))
            if width < foot[1] - foot[0] < 1.5 * width:
                low, high = sum(foot) / 2 - width / 2, sum(foot) / 2 + width / 2
            left = np.clip(left, low - 2 * width, low - 0.1 * width)
            right = np.clip(right, high + 0.1 * width, high + 2 * width)
            core = slice(max(0, int(np.ceil(low))), int(high) + 1)
            claimed[max(0, int(low - 0.1 * width)) : int(high + 0.1 * width) + 2] = True
            power = max(density[core].sum() - noise * width, TINY) / size
            low, high, left, right = origin + np.array([low, high, left, right]) / size
            bands.append(Band(low, high, (left, right), (left, right), power, noise))
    return bands


def _run(level: np.ndarray, peak: int, cut: float) -> tuple[float, float]:
    """Where `level` first falls through `cut` on each side of `peak`, between bins."""
    reach = []
    for side in (level[peak::-1], level[peak:]):
        step = int((side < cut).argmax())
        if step:
            reach.append(step - (cut - side[step]) / (side[step - 1] - side[step]))
        else:
            reach.append(len(side) - 0.5)
    return peak - reach[0], peak + reach[1]


def _noise_beside(density: np.ndarray, low: float, high: float) -> float:
    """The lower quartile within three widths of the band, which neighbours barely raise."""
    reach, bins = 3 * (high - low) + 8, np.arange(len(density))
    distance = np.maximum(low - bins, bins - high)
    beside = density[(distance > 0) & (distance < reach)]
    return float(np.quantile(beside, 0.25) if len(beside) else density.min())


def _join_alternating(bands: list[Band], spectrum: Callable[[], Spectrum]) -> list[Band]:
    """Join the tones of wide FSK into one band."""
    waiting, joined = sorted(bands, key=lambda band: -band.power), []
    while waiting:
        band = waiting.pop(0)
        peers = [other for other in waiting if other.power > band.power / 12]
        for other in sorted(peers, key=lambda other: abs(other.centre - band.centre))[:3]:
            lower, upper = sorted((band, other), key=lambda band: band.low)
            span = upper.high - lower.low
            is_apart = lower.high < upper.low and span < 40 * max(band.width, other.width)
            if is_apart and _alternate(spectrum(), lower, upper):
                skirts = lower.low - span / 3, upper.high + span / 3
                power, noise = band.power + other.power, min(band.noise, other.noise)
                band = Band(lower.low, upper.high, skirts, skirts, power, noise)
        waiting = [other for other in waiting if not band.low < other.centre < band.high]
        joined.append(band)
    return joined


def _join_notched(bands: list[Band], spectrum: Callable[[], Spectrum]) -> list[Band]:
    """Join the parts of a band that an echo or a short message has notched.

    Only if they are one signal do the two outer edges beat, at its symbol rate.
    """
    runs: list[list[Band]] = []
    for band in sorted(bands, key=lambda band: band.low):
        span = band.high - runs[-1][0].low if runs else 0.0
        if runs and band.low - runs[-1][-1].high < span / 4:
            runs[-1].append(band)
        else:
            runs.append([band])
    joined = []
    for run in runs:
        parts = [band for band in run if band.power > max(each.power for each in run) / 50]
        low, high, widest = parts[0].low, parts[-1].high, max(band.width for band in parts)
        span = high - low
        if span > 1.15 * widest:
            core, rate = spectrum().tune(
                (low + high) / 2, 3 * span, between(-0.7 * span, 0.7 * span)
            )
            beats = strongest_lines(
                power_of(core), max(0.7 * span, widest) / rate, 1.3 * span / rate
            )
            if beats and beats[0].strength > 2 * CERTAIN:
                skirts, noise = (low - span / 5, high + span / 5), min(b.noise for b in parts)
                run = [band for band in run if not low < band.centre < high]
                run.append(Band(low, high, skirts, skirts, sum(b.power for b in parts), noise))
        joined += run
    return joined


def _alternate(spectrum: Spectrum, lower: Band, upper: Band) -> bool:
    """Whether two bands come and go together, and yet are seldom on at the same instant."""
    middle, half_gap = (lower.high + upper.low) / 2, (upper.low - lower.high) / 2
    sides = (lower.low - half_gap - middle, 0.0), (0.0, upper.high + half_gap - middle)
    rate = 3 * (upper.high - lower.low)
    fast = [power_of(spectrum.tune(middle, rate, between(*s))[0]).astype(float) for s in sides]
    one, other = (uniform_filter1d(power, 1024) for power in fast)
    together = one @ other  # for independent signals, the fast powers have this product too
    return fast[0] @ fast[1] < 0.7 * together and together**2 > 0.2 * (one @ one) * (other @ other)


def _without_sidelobes(bands: list[Band]) -> list[Band]:
    """Sidelobes are weaker and narrower than their signal, and have a twin on its other side."""

    def is_sidelobe(band: Band, main: Band) -> bool:
        if band.power > main.power / 10 or band.width > 0.8 * main.width:
            return False
        mirror = 2 * main.centre - band.centre
        return main.holds(band.centre) or any(
            abs((twin.centre - mirror + 0.5) % 1 - 0.5) < band.width / 2
            and 0.25 < twin.power / band.power < 4
            for twin in bands
        )

    return [band for band in bands if not any(is_sidelobe(band, main) for main in bands)]


def _with_room(band: Band, bands: list[Band], is_real: bool) -> Band:
    low, high = (0.0, 0.5) if is_real else (band.centre - 0.5, band.centre + 0.5)
    for other in bands:
        if other is not band and other.power > band.power / 100:  # or it does no more than noise
            for lap in (0,) if is_real else (-1, 0, 1):
                if other.centre + lap > band.centre:
                    gap = other.low + lap - band.high
                    high = min(high, band.high + gap / 2)
                else:
                    gap = band.low - other.high - lap
                    low = max(low, band.low - gap / 2)
    skirts = max(low, band.skirts[0]), min(high, band.skirts[1])
    return replace(band, skirts=skirts, room=(low, high))
