"""Finds and examines every signal in one block of samples.

The block is cut in frequency, each band in time, and each stretch of it in frequency again.
"""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from ..intruders.classifier import Classifier
from .alphabets import kurtosis
from .bands import Band, find_bands
from .bursts import steady_stretches
from .examination import CARRIER, TONE, Evidence, examine
from .spectrum import Spectrum, power_of, without_dc

_PIECE = 4800  # independent samples, or about 4,096 symbols, in which drift is taken as even


@dataclass(frozen=True)
class Quarry:
    """What to look for, and with which model.

    Parameters:
        model: Names the signals.
        is_real: The samples have Q at zero.
        centre: If given, only a signal at this frequency is wanted.
        rate: The symbol rate, if it is known.
    """

    model: Classifier
    is_real: bool = False
    centre: float | None = None
    rate: float | None = None

    def wants(self, band: Band) -> bool:
        return self.centre is None or band.holds(self.centre)


def survey(block: np.ndarray, quarry: Quarry) -> list[Evidence]:
    """Evidence of each signal in a complex64 `block`, in order of time."""
    # At unit peak, the squares stay inside float32 at any level.
    peak = float(np.abs(block.view(np.float32)).max())
    if not peak or len(block) < 64:
        return []
    samples = without_dc((block.view(np.float32) / np.float32(peak)).view(np.complex64))
    if power_of(samples).max() < 1e-12:  # all that is left of DC alone is its rounding
        return []
    bands = find_bands(samples, quarry.is_real, brief=True) or [_whole(samples, quarry.is_real)]
    walk = _Walk(samples, quarry)
    walk.in_bands(0, len(samples), bands, may_recut=True)
    found = _without_splatter(walk.found)
    for evidence in found:
        evidence.power *= peak**2
        evidence.noise *= peak**2
        evidence.centre = (evidence.centre + 0.5) % 1 - 0.5
    return sorted(found, key=lambda evidence: evidence.start)


def _whole(samples: np.ndarray, is_real: bool) -> Band:
    """A flat spectrum may be one signal that leaves no noise to be seen."""
    edges, power = (0.0 if is_real else -0.5, 0.5), float(power_of(samples).mean())
    return Band(*edges, edges, edges, power, power / 1000)


class _Walk:
    """Goes through a block's bands and stretches, and collects `found`."""

    def __init__(self, samples: np.ndarray, quarry: Quarry) -> None:
        self._samples, self._quarry = samples, quarry
        self.found: list[Evidence] = []

    def in_bands(self, start: int, stop: int, bands: list[Band], may_recut: bool) -> None:
        spectrum = Spectrum(self._samples[start:stop])
        for band in filter(self._quarry.wants, bands):
            if self._is_explained(start, stop, band, band.power, most=0.9):
                continue
            stretches = sorted(steady_stretches(spectrum, band), key=lambda stretch: stretch[2])
            idle = 0.0  # the density of the noise in this band, if a quiet stretch shows it
            for first, last, level in stretches:
                span = self._snapped(start + first, start + last, round(4 / band.width))
                is_ringing = level < 1e-6 * stretches[-1][2]  # of our own filter
                if is_ringing or self._is_explained(*span, band, level * band.width):
                    continue
                count, is_burst = len(self.found), level > 1.7 * stretches[0][2]
                self._in_stretch(*span, band, idle if is_burst else None, may_recut)
                if len(self.found) == count and not is_burst:
                    idle = level

    def _snapped(self, start: int, stop: int, reach: int) -> tuple[int, int]:
        """A transmitter's file has exact zeros between its bursts, which give exact edges."""
        first = max(0, start - reach)
        sounding = self._samples[first : stop + reach] != 0
        if not sounding.any():
            return start, stop
        before, after = int(sounding.argmax()), int(sounding[::-1].argmax())
        return first + before if before else start, first + len(sounding) - after if after else stop

    def _in_stretch(
        self, start: int, stop: int, parent: Band, idle: float | None, may_recut: bool
    ) -> None:
        """Look at the spectrum afresh. `idle` is None unless the stretch stands out as a burst."""
        samples, is_real = self._samples[start:stop], self._quarry.is_real
        bands = find_bands(samples, is_real)
        if not bands and parent.width > 0.45:
            band = _whole(samples, is_real)
            if idle:
                bands = [band]
            elif not is_real and kurtosis(samples) < 1.8:
                self.found += self._in_pieces(start, stop, band, is_burst=False)
        for band in bands:
            is_related = parent.holds(band.centre) or band.holds(parent.centre)
            if not is_related or self._is_explained(start, stop, band, band.power):
                continue
            if may_recut and not 0.5 < band.width / parent.width < 3:  # it has bursts of its own
                self.in_bands(start, stop, [band], may_recut=False)
            elif self._quarry.wants(band):
                band = replace(band, noise=max(band.noise, idle or 0))
                is_burst = idle is not None and band.power > idle * band.width / 2
                self.found += self._in_pieces(start, stop, band, is_burst)

    def _in_pieces(self, start: int, stop: int, band: Band, is_burst: bool) -> list[Evidence]:
        """What looks like noise is a signal only in a burst: if steady, it is coloured noise."""
        count = max(1, round((stop - start) * band.width / _PIECE))
        pieces: list[Evidence] = []
        noisy = 0
        for first, last in pairwise(np.linspace(start, stop, count + 1).astype(int).tolist()):
            here = band
            if count > 1:  # the signal may have moved
                bands = find_bands(self._samples[first:last], self._quarry.is_real)
                near = next((each for each in bands if band.holds(each.centre)), band)
                if near.width > band.width / 3:
                    here = replace(near, noise=max(near.noise, band.noise))
            for evidence in self._examined(first, last, here):
                if is_burst or not evidence.is_noise:
                    pieces.append(evidence)
                elif (noisy := noisy + 1) == 3 and not pieces:
                    return []
        return pieces

    def _examined(self, start: int, stop: int, band: Band) -> list[Evidence]:
        evidence = examine(self._samples[start:stop], band, self._quarry.model, self._quarry.rate)
        if evidence.flaw == TONE and abs((band.centre + 0.5) % 1 - 0.5) < band.width / 4:
            return []  # DC that has changed
        if not evidence.change:
            return [replace(evidence, start=start, stop=stop)]
        middle = start + evidence.change
        return self._examined(start, middle, band) + self._examined(middle, stop, band)

    def _is_explained(
        self, start: int, stop: int, band: Band, power: float, most: float = 0.5
    ) -> bool:
        """Whether `most` of this is a signal that is already found, or a line or skirt of one."""
        part = Evidence(start, stop, band.centre, band.width, power, 0.0)

        def owns(old: Evidence) -> bool:
            if not old.rate or old.flaw or power > old.power / 4:
                return 0.5 < band.width / old.width < 2 and distance(part, old) < old.width / 3
            return distance(part, old) < old.width * (0.6 if power > old.power / 1000 else 4)

        meeting = (old for old in self.found if old.start < stop and old.stop > start)
        return sum(_shared_time(part, old) for old in meeting if owns(old)) > most


def _shared_time(one: Evidence, other: Evidence) -> float:
    """The fraction of `one` during which `other` is on the air."""
    return (min(one.stop, other.stop) - max(one.start, other.start)) / (one.stop - one.start)


def distance(one: Evidence, other: Evidence) -> float:
    return abs((one.centre - other.centre + 0.5) % 1 - 0.5)


def _without_splatter(found: list[Evidence]) -> list[Evidence]:
    """Leave out the sidelobes, spurs and distortion that come with a stronger signal."""

    def may_come_of(weak: Evidence, strong: Evidence) -> bool:
        if strong.fits and weak.width < strong.width / 2 > distance(weak, strong):
            return weak.power < strong.power
        # A rectangular pulse's first sidelobe holds 16 dB less than its main lobe.
        if weak.power > strong.power / 10:
            return False
        is_near = distance(weak, strong) < 4 * strong.width
        if not weak.fits or weak.power < 4 * weak.noise * weak.width:
            return is_near or weak.power < strong.power / 1000
        is_own = weak.is_clean and strong.flaw != CARRIER  # on-off keying has clean sidelobes
        return is_near and weak.width < 0.8 * strong.width and not is_own

    spans = np.array([(each.start, each.stop) for each in found]).reshape(-1, 2)

    def is_splatter(weak: Evidence) -> bool:
        meeting = np.flatnonzero((spans[:, 0] < weak.stop) & (spans[:, 1] > weak.start))
        causes = (found[index] for index in meeting if may_come_of(weak, found[index]))
        return sum(_shared_time(weak, strong) for strong in causes) > 0.3

    return [each for each in found if not is_splatter(each)]
