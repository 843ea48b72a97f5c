"""Finds what is not a modulation's own: tones, a steady line, and a glide in frequency."""

from dataclasses import dataclass

import numpy as np
import scipy.fft

from .lines import CERTAIN, strongest_lines
from .spectrum import TINY, Spectrum, power_of, turn

_PADDING = 4  # bins of the FFT for each of the samples' own
_LINE_BINS = 3 * _PADDING  # on each side, which hold 97% of a line
_TONE_SHARE, _TONES_SHARE = 0.75, 0.85  # of the power: in one line, and in a twentieth of the band
_MOST_TONES = 64
_PARTS = 8  # of the time, in each of which a steady line has the same phase
_DRIFT_PARTS = 16
_DRIFT_CERTAINTY = 5  # standard errors


@dataclass(frozen=True)
class Spur:
    """A steady line, such as a transmitter's leakage or the mean of unscrambled data."""

    share: float  # of the power in the band
    frequency: float  # from the band's centre
    samples: np.ndarray  # to be taken from the input


def find_spur(spectrum: Spectrum, width: float) -> tuple[int, Spur | None]:
    """How many tones make up the band, as 0, 1 or 2 for more, and else its one steady line."""
    core, rate = spectrum.tune(2 * width, 0.8 * width)
    size, independent = scipy.fft.next_fast_len(_PADDING * len(core)), spectrum.length * width
    shares = power_of(scipy.fft.fft(core, size))
    shares /= shares.sum() + TINY
    peak = int(shares.argmax())
    near = np.arange(peak - _LINE_BINS, peak + _LINE_BINS + 1) % size
    share = float(shares[near].sum())
    # Random data spreads its power over every bin. A pattern that repeats fills only a few.
    few = _PADDING * int(min(max(independent / 20, 1), _MOST_TONES))
    if share > _TONE_SHARE or np.partition(shares, -few)[-few:].sum() > _TONES_SHARE:
        return (1 if share > _TONE_SHARE / 2 else 2), None
    shares[near] = 0
    # FSK and preambles have lines of their own, but those come in pairs.
    if share < CERTAIN / independent or _PADDING * shares.max() > share / 5:
        return 0, None
    found = strongest_lines(core, (peak - _LINE_BINS / 2) / size, (peak + _LINE_BINS / 2) / size)
    frequency = ((found[0].frequency if found else peak / size) + 0.5) % 1 - 0.5
    still = turn(core, -frequency * np.arange(len(core)))
    parts = still[: len(core) // _PARTS * _PARTS].reshape(_PARTS, -1).mean(1)
    if parts.std() > abs(parts.mean()) / 2:
        return 0, None
    cycles = (spectrum.centre + frequency * rate) * np.arange(spectrum.length)
    return 0, Spur(share, frequency * rate, turn(parts.mean(keepdims=True), cycles))


def glide(spectrum: Spectrum, width: float) -> float:
    """The steady change in frequency, in cycles a sample squared, if it shows beyond doubt."""
    if spectrum.length * width < 32 * _DRIFT_PARTS:
        return 0.0
    core, rate = spectrum.tune(4 * width, width)
    steps = core[1:] * core[:-1].conj()
    sums = steps[: len(steps) // _DRIFT_PARTS * _DRIFT_PARTS].reshape(_DRIFT_PARTS, -1).sum(1)
    frequencies = np.angle(sums) / (2 * np.pi) * rate
    middles = (np.arange(_DRIFT_PARTS) - (_DRIFT_PARTS - 1) / 2) * spectrum.length / _DRIFT_PARTS
    slope = frequencies @ middles / (middles @ middles)
    doubt = (frequencies - slope * middles).var() / (middles @ middles)
    return float(slope) if slope**2 > _DRIFT_CERTAINTY**2 * doubt else 0.0
