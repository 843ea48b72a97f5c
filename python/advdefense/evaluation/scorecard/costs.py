"""What a defence costs: SNR, spectrum and peak power."""

import tempfile
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from ...defenses.keyed.keys import create_key_file
from ...flowgraphs.link import Link
from ..link_cost import find_threshold, ideal_ber, sent_frames, synchronised_ber
from ..signal_quality import out_of_band_db, peak_to_average_db, spectrum
from ..studies.runner import Row, Run
from .entries import Entry

IDEAL, KEYED = Entry("ideal"), Entry("keyed")  # links of their own, not methods of the perturber
_FLOOR_MARGIN_DB = 10
_DISTINCT_BLOCKS = 48  # that are defended once, then sent again and again under fresh noise


@dataclass(frozen=True)
class CostPoint:
    entry: Entry
    modulation: str
    bits: int  # the most for one point of the BER curve

    def models(self) -> list[Path]:
        return self.entry.files()

    def measure(self, run: Run) -> list[Row]:
        row: Row = {"kind": "cost", "defense": self.entry.name, "modulation": self.modulation}
        seed = 1 + run.seed_for(self) % 100_000
        with tempfile.TemporaryDirectory() as folder:
            key_file = Path(folder, "key") if self.entry == KEYED else None
            if key_file:
                create_key_file(key_file)
            link = Link(self.modulation, key_file=key_file)
            if self.entry == IDEAL:
                measure = ideal_ber(link, seed)
            else:
                width = link.waveform.modulation.bits_per_symbol
                frames = _DISTINCT_BLOCKS // width if self.entry.is_fast or key_file else 1
                sent = sent_frames(link, None if key_file else self.entry.settings, frames)
                measure = synchronised_ber(link, sent, frames, seed)
                row |= _describe(sent, link)
            threshold = find_threshold(measure, link, self.bits)
            if threshold.snr_db is not None and self.entry.strength == 1 and self.entry != IDEAL:
                floor = measure(threshold.snr_db + _FLOOR_MARGIN_DB, self.bits // 2)
                row |= {"floor_errors": floor.errors, "floor_bits": floor.bits}
        return [row | {"snr_db": threshold.snr_db, "points": list(map(asdict, threshold.points))}]


def _describe(sent: np.ndarray, link: Link) -> Row:
    frequencies, shares = spectrum(sent, link.sps)
    shown = np.flatnonzero(np.abs(frequencies) <= 1.5)[::4]
    return {
        "out_of_band_db": out_of_band_db(sent, link.waveform),
        "peak_to_average_db": peak_to_average_db(sent),
        "spectrum": np.round([frequencies[shown], 10 * np.log10(256 * shares[shown])], 3).tolist(),
    }
