"""Finds and examines every signal in one block of samples.

The block is cut in frequency, each band in time, and each stretch of it in frequency again.
"""

from dataclasses import replace

import numpy as np

from .bands import Band, find_bands
from .bursts import REACH, SHORTEST, steady_stretches, stretches_of
from .evidence import CARRIER, Evidence, distance
from .spectrum import WHOLE, Spectrum, dc_of, kurtosis, power_of, quantile
from .stretches import Quarry, Stretch, is_one_piece, put_to_model
from .unclocked import OOK, is_wide_and_pulsed, wide_pulses_carrier

_BURST = 1.7  # times the power of a band's quietest stretch
_GAPS = 3  # that are searched and found empty, before others like them are passed over
_NAMEABLE = 150  # the energy of 24 symbols at an Es/N0 of 8 dB, over N0
_SHORT_GAP = 1400  # independent samples, in whose level that much energy is 4 standard errors
_TONE_KURTOSIS = 1.25  # noise has 2
_LESSONS_TRIED = 2
_ALL = 0.85  # of a burst's power; a signal's core holds 0.95 or more
_LOUD = 3  # times the noise, for a burst whose own samples show its shape
_LONGEST_SQUITTER = 4096  # samples, for a burst of pulses that fills the band
_BURSTY = 2.5  # a block's kurtosis; noise has 2
_WIDE = 0.45  # a band that leaves little noise to be seen beside it


def survey(block: np.ndarray, quarry: Quarry) -> list[Evidence]:
    """Evidence of each signal in a complex64 `block`, in order of time."""
    # At unit peak, the squares stay inside float32 at any level.
    peak = float(max(block.view(np.float32).max(), -block.view(np.float32).min()))
    if not peak or len(block) < 64:
        return []
    samples = (block.view(np.float32) / np.float32(peak)).view(np.complex64)
    samples -= np.complex64(dc := dc_of(samples))
    if np.vdot(samples, samples).real < 1e-12 * len(
        samples
    ):  # all that is left of DC alone is its rounding
        return []
    walk = _Walk(samples, dc, quarry)
    rest = samples if quarry.is_real else walk.less_wide_pulses()
    bands = find_bands(rest, quarry.is_real, brief=True) or [_whole(samples, quarry.is_real)]
    walk.in_bands(0, len(samples), bands, may_recut=True)
    put_to_model(walk.stretches, quarry.model)
    found = _without_splatter([each for stretch in walk.stretches for each in stretch.found])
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

    def __init__(self, samples: np.ndarray, dc: complex, quarry: Quarry) -> None:
        self._samples, self._dc, self._quarry = samples, dc, quarry
        self._rest = samples  # with the wide pulses turned down to the noise
        self.stretches: list[Stretch] = []
        self.found: list[Evidence] = []
        self._spans = np.zeros((1, 2), int)  # of those, with room to grow

    def less_wide_pulses(self) -> np.ndarray:
        """Hear the bursts of pulses that fill the band, and return the samples without them.

        Each has a hump at its carrier and lobes beside it, which would all be taken for bands.
        """
        samples = self._samples
        if not is_wide_and_pulsed(samples, 0.0, _BURSTY):
            return samples
        stretches = stretches_of(power_of(samples), 1, 1, len(samples))
        noise = quantile(np.array([level for *_, level in stretches] or [0]), 0.1)
        for start, stop, level in stretches:
            burst = samples[start:stop]
            if level < _LOUD * noise or len(burst) > _LONGEST_SQUITTER:
                continue
            if (carrier := wide_pulses_carrier(burst, noise)) is not None:
                band = replace(
                    _whole(burst, False).moved(carrier), noise=noise, power=level - noise
                )
                stretch = Stretch(samples, self._dc, (start, stop), band, self._quarry, True)
                stretch.hear_pulses()
                self._keep(stretch)
                self._rest = samples.copy() if self._rest is samples else self._rest
                self._rest[start:stop] *= np.float32((noise / level) ** 0.5)
        return self._rest

    def in_bands(self, start: int, stop: int, bands: list[Band], may_recut: bool) -> None:
        spectrum = Spectrum(self._rest[start:stop])
        for band in filter(self._quarry.wants, bands):
            if self._is_explained(start, stop, band, band.power, most=0.9):
                continue
            stretches = steady_stretches(spectrum, band)
            idle = 0.0  # the density of the noise in this band, if a quiet stretch shows it
            empty = 0  # stretches that held nothing else
            for first, last, level in stretches:
                span = self._snapped(start + first, start + last, round(4 / band.width))
                is_ringing = level < 1e-6 * stretches[-1][2]  # of our own filter
                is_burst = level > _BURST * stretches[0][2]
                # Whatever could get a name would have raised the level of a short gap.
                independent = (last - first) * band.width
                is_idle = independent < _SHORT_GAP and level < idle * (1 + _NAMEABLE / independent)
                if is_ringing or span[0] >= span[1] or (is_idle and empty >= _GAPS):
                    continue
                if self._is_explained(*span, band, level * band.width):
                    continue
                if is_burst and self._is_recognised(*span, band, level, idle):
                    continue
                count = len(self.found)
                self._in_stretch(*span, band, idle if is_burst else None, may_recut)
                if len(self.found) == count and not is_burst and self._is_noise(*span):
                    idle, empty = level, empty + 1

    def _is_noise(self, start: int, stop: int) -> bool:
        """A run of zeros is a tone at the centre, which is no measure of the noise."""
        return kurtosis(self._samples[start:stop][:4096]) > _TONE_KURTOSIS

    def _snapped(self, start: int, stop: int, reach: int) -> tuple[int, int]:
        """A transmitter's file has exact zeros between its bursts, which give exact edges."""
        first = max(0, start - reach)
        if self._samples[first] and self._samples[first : stop + reach][-1]:
            return start, stop
        sounding = self._samples[first : stop + reach] != 0
        if not sounding.any():
            return start, stop
        before, after = int(sounding.argmax()), int(sounding[::-1].argmax())
        return first + before if before else start, first + len(sounding) - after if after else stop

    def _in_stretch(
        self, start: int, stop: int, parent: Band, idle: float | None, may_recut: bool
    ) -> None:
        """Look at the spectrum afresh. `idle` is None unless the stretch stands out as a burst."""
        samples, is_real = self._rest[start:stop], self._quarry.is_real
        bands = find_bands(samples, is_real)
        if not bands and parent.width > _WIDE:
            band = _whole(samples, is_real)
            if idle:
                bands = [band]
            elif not is_real and kurtosis(samples) < 1.8:
                self._hear(start, stop, band, is_burst=False)
        for band in bands:
            is_related = parent.holds(band.centre) or band.holds(parent.centre)
            if not is_related or self._is_explained(start, stop, band, band.power):
                continue
            has_room = (stop - start) * band.width > 2 * SHORTEST
            if (
                may_recut and has_room and not 0.5 < band.width / parent.width < 3
            ):  # for bursts of its own
                self.in_bands(start, stop, [band], may_recut=False)
            elif self._quarry.wants(band) and (stop - start) * band.width >= SHORTEST / 2:
                band = replace(band, noise=max(band.noise, idle or 0))
                is_burst = idle is not None and band.power > idle * band.width / 2
                self._hear(start, stop, band, is_burst)

    def _hear(self, start: int, stop: int, band: Band, is_burst: bool) -> None:
        stretch = Stretch(self._rest, self._dc, (start, stop), band, self._quarry, is_burst)
        stretch.listen()
        self._keep(stretch)

    def _keep(self, stretch: Stretch) -> None:
        self.stretches.append(stretch)
        for evidence in stretch.found:
            if len(self.found) == len(self._spans):
                self._spans = np.tile(self._spans, (2, 1))
            self._spans[len(self.found)] = evidence.start, evidence.stop
            self.found.append(evidence)

    def _is_recognised(
        self, start: int, stop: int, parent: Band, level: float, idle: float
    ) -> bool:
        """Whether all of a burst in `parent` comes from a transmitter that was heard before."""
        noise, lessons = max(idle, parent.noise), self._quarry.lessons
        related = [x for x in lessons if parent.holds(x.band.centre) or x.band.holds(parent.centre)]
        if not related or level < _BURST * noise or not is_one_piece(stop - start, related[0].band):
            return False
        spectrum = Spectrum(self._samples[start:stop])
        whole = (level - noise) * min(2 * REACH * parent.width, 1)
        for lesson in related[:_LESSONS_TRIED]:
            low, high = lesson.band.low, lesson.band.high
            power = spectrum.power(low, high) - noise * (high - low)
            if power > _ALL * whole:
                band = replace(lesson.band, power=power, noise=noise)
                stretch = Stretch(self._samples, self._dc, (start, stop), band, self._quarry, True)
                if stretch.recognise(spectrum, lesson):
                    self._quarry.learn(lesson)
                    self._keep(stretch)
                    return True
        return False

    def _is_explained(
        self, start: int, stop: int, band: Band, power: float, most: float = 0.5
    ) -> bool:
        """Whether `most` of this is a signal that is already found, or a line or skirt of one."""
        part = Evidence(start, stop, band.centre, band.width, power, 0.0)

        def owns(old: Evidence) -> bool:
            if old.width > WHOLE and (old.flaw == CARRIER or old.heard == OOK):
                return power < 2 * old.power
            if not old.rate or old.flaw or power > old.power / 4:
                return 0.5 < band.width / old.width < 2 and distance(part, old) < old.width / 3
            return distance(part, old) < old.width * (0.6 if power > old.power / 1000 else 4)

        spans = self._spans[: len(self.found)]
        meeting = (
            self.found[x] for x in np.flatnonzero((spans[:, 0] < stop) & (spans[:, 1] > start))
        )
        return sum(_shared_time(part, old) for old in meeting if owns(old)) > most


def _shared_time(one: Evidence, other: Evidence) -> float:
    """The fraction of `one` during which `other` is on the air."""
    return (min(one.stop, other.stop) - max(one.start, other.start)) / (one.stop - one.start)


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
        is_own = (
            weak.is_clean and strong.flaw != CARRIER and strong.heard != OOK
        )  # on-off keying has clean sidelobes
        return is_near and weak.width < 0.8 * strong.width and not is_own

    spans = np.array([(each.start, each.stop) for each in found]).reshape(-1, 2)

    def is_splatter(weak: Evidence) -> bool:
        meeting = np.flatnonzero((spans[:, 0] < weak.stop) & (spans[:, 1] > weak.start))
        causes = (found[index] for index in meeting if may_come_of(weak, found[index]))
        return sum(_shared_time(weak, strong) for strong in causes) > 0.3

    return [each for each in found if not is_splatter(each)]
