"""Cuts a band into stretches of time in which its power is steady."""

from itertools import pairwise

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.signal import find_peaks

from .bands import Band
from .spectrum import TINY, Spectrum, between, power_of

# The mean of n independent powers varies by 4.3 / sqrt(n) dB, so the ratio of two such means by
# 6.1 / sqrt(n). Each step is over 5.5 times that.
_STEPS_DB = {12: 11.0, 48: 5.0, 160: 3.0}
SHORTEST = 24  # independent samples, which are about as many symbols


def steady_stretches(spectrum: Spectrum, band: Band) -> list[tuple[int, int, float]]:
    """The start, the stop and the power density of each stretch, busy or idle."""
    reach = 0.6 * band.width
    samples, rate = spectrum.tune(band.centre, 4 * band.width, between(-reach, reach))
    power, unit = power_of(samples).astype(float), rate / band.width
    power += 1e-7 * power.max() + TINY
    total = np.r_[0, power.cumsum()]
    edges = np.array([0, len(power)])
    for count, step_db in _STEPS_DB.items():
        size = round(count * unit)
        if len(power) <= 2 * size:
            break
        means = total[size:] - total[:-size]
        steps = np.abs(10 * np.log10(means[size:] / means[:-size]))
        found = size + find_peaks(steps, step_db, distance=size)[0]
        after = np.searchsorted(edges, found)
        clear = np.minimum(edges[after] - found, found - edges[after - 1]) >= size
        edges = np.union1d(edges, found[clear])

    stretches = []
    smooth = uniform_filter1d(power, max(1, round(unit)))
    for start, stop in pairwise(edges.tolist()):
        level = power[start:stop].mean()
        loud = np.flatnonzero(smooth[start:stop] > level / 4)  # leaves out the filter's tails
        if len(loud) and loud[-1] - loud[0] >= SHORTEST * unit:
            first = round((start + loud[0]) / rate) if start or loud[0] > 8 * unit else 0
            last = round((start + loud[-1] + 1) / rate)
            if stop == len(power) and start + loud[-1] > stop - 8 * unit:
                last = spectrum.length
            stretches.append((first, min(last, spectrum.length), level / (2 * reach)))
    return stretches
