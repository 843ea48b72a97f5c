"""What a defence costs: energy, spectrum and peak power, on our link and on stock ones."""

import tempfile
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from ...defenses.keyed.keys import create_key_file
from ...flowgraphs.link import Link
from ...phy.modulations import MODULATIONS
from ...phy.waveform import ContinuousPhase, Linear
from ..link_cost import eb_n0_db, find_threshold, ideal_ber, sent_frames, synchronised_ber
from ..signal_quality import out_of_band_db, peak_to_average_db, spectrum
from ..stock_receivers import measure_link, stock_links
from ..studies.runner import Row, Run
from .entries import Entry

IDEAL, KEYED = Entry("ideal"), Entry("keyed")  # links of their own, not methods of the perturber
FLOOR_MARGIN_DB = 10
_DISTINCT_BLOCKS = 48  # that are defended once, then sent again and again under fresh noise


@dataclass(frozen=True)
class CostPoint:
    """The framed link where it carries the modulation, and otherwise the ideal one."""

    entry: Entry
    modulation: str
    bits: int  # the most for one point of the BER curve

    def models(self) -> list[Path]:
        return self.entry.files()

    def measure(self, run: Run) -> list[Row]:
        seed = 1 + run.seed_for(self) % 100_000
        defense = None if self.entry in (IDEAL, KEYED) else self.entry.settings
        with tempfile.TemporaryDirectory() as folder:
            key_file = Path(folder, "key") if self.entry == KEYED else None
            if key_file:
                create_key_file(key_file)
            is_ideal = self.entry == IDEAL or not is_framed(self.modulation)
            link = Link(self.modulation, key_file=key_file, ideal=is_ideal)
            width = link.waveform.modulation.bits_per_symbol
            frames = _DISTINCT_BLOCKS // width if self.entry.is_fast or key_file or is_ideal else 1
            sent = sent_frames(link, defense, frames)
            measure = (
                ideal_ber(link, seed, sent)
                if is_ideal
                else synchronised_ber(link, sent, frames, seed)
            )
            threshold = find_threshold(measure, link, self.bits)
            row = _describe(sent, link) | {"snr_db": threshold.snr_db, "eb_n0_db": None}
            if threshold.snr_db is not None:
                row["eb_n0_db"] = eb_n0_db(link, threshold.snr_db)
                if self.entry.strength == 1 and self.entry.method not in ("ideal", "none"):
                    floor = measure(threshold.snr_db + FLOOR_MARGIN_DB, self.bits // 2)
                    row |= {"floor_errors": floor.errors, "floor_bits": floor.bits}
        head = {"kind": "cost", "defense": self.entry.name, "modulation": self.modulation}
        head["link"] = "ideal" if is_ideal else "framed"
        return [head | row | {"points": list(map(asdict, threshold.points))}]


def is_framed(modulation: str) -> bool:
    return type(Link(modulation).waveform) in (Linear, ContinuousPhase)


def _describe(sent: np.ndarray, link: Link) -> Row:
    frequencies, shares = spectrum(sent, link.sps)
    shown = np.flatnonzero(np.abs(frequencies) <= 1.5)[::4]
    return {
        "out_of_band_db": out_of_band_db(sent, link.waveform),
        "peak_to_average_db": peak_to_average_db(sent),
        "spectrum": np.round([frequencies[shown], 10 * np.log10(256 * shares[shown])], 3).tolist(),
    }


@dataclass(frozen=True)
class StockPoint:
    """One of the modulation's `stock_links`, by its index there, behind a defence."""

    entry: Entry
    modulation: str
    link: int
    bits: int

    def models(self) -> list[Path]:
        return self.entry.files()

    def measure(self, run: Run) -> list[Row]:
        link = stock_links(MODULATIONS[self.modulation])[self.link]
        head = {"kind": "stock", "defense": self.entry.name, "refusal": None}
        try:
            row = measure_link(
                link, self.entry.transmit(link.waveform.sps), self.bits, 1 + run.seed
            )
        except ValueError as refusal:  # of a waveform that it does not cover, which is a result too
            row = {
                "modulation": self.modulation,
                "receiver": link.receiver,
                "sps": link.waveform.sps,
                "fsk_index": link.waveform.modulation.fsk_index,
                "channel": "multipath" if link.multipath else "flat",
                "loop_width": None,
                "refusal": str(refusal),
            }
        return [head | row]
