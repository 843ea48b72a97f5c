"""The mimic through stock receivers, and behind the stock Viterbi decoder."""

import math
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from gnuradio import blocks, fec

from ...defenses.mimic import Mimic
from ...defenses.stream import defend
from ...flowgraphs.offline import play, run_chain
from ...phy import modem
from ...phy.codes import unpack
from ...phy.conditions import Transmit
from ...phy.modulations import MODULATIONS
from ...phy.waveform import Waveform
from ..stock_receivers import stock_links
from ..stock_receivers.measures import (
    FLOOR_ALLOWED,
    Trial,
    floor_snr_db,
    likely_threshold_db,
    threshold_db,
)
from ..studies.runner import Row, Run

CARRIER_WIDTHS = (0.0628, 0.04, 0.03, 0.02, 0.015, 0.01, 0.007, 0.005, 0.003, 0.002, 0.001)
NARROW = 0.002  # of both loops, for the cost
CODED_BER = 1e-4
_COST_BITS = 100_000
_CODE = (2000, 7, 2, [109, 79])  # bits in a frame, and the only code that cc_decoder has


def mimicking(decoy: str) -> Transmit:
    return lambda clean, waveform: defend(clean, Mimic(decoy=decoy), waveform)


@dataclass(frozen=True)
class LoopPoint:
    """The widest loops with no error floor, on one of a modulation's stock links."""

    modulation: str
    decoy: str
    index: int
    bits: int

    def models(self) -> list[Path]:
        return []

    def measure(self, run: Run) -> list[Row]:
        modulation = MODULATIONS[self.modulation]
        link, es_n0_db = stock_links(modulation)[self.index], floor_snr_db(modulation)
        trial = Trial(link, mimicking(self.decoy), self.bits, run.seed + 1)
        row = {"kind": "loops", "modulation": self.modulation, "decoy": self.decoy}
        row |= {"receiver": link.receiver, "channel": "multipath" if link.multipath else "flat"}
        for timing in link.loop_widths[::2]:
            for carrier in CARRIER_WIDTHS:
                for bits in (self.bits // 20, self.bits):  # most settings that fail do so at once
                    result = trial.receive(es_n0_db, timing, bits, carrier)
                    if result.slips or result.errors > FLOOR_ALLOWED * bits:
                        break
                else:
                    widths = {"timing_width": timing, "carrier_width": carrier}
                    return [row | widths | {"errors": result.errors, "bits": result.bits}]
        return [row | {"timing_width": None, "carrier_width": None}]


@dataclass(frozen=True)
class MimicCostPoint:
    """The extra SNR for a raw BER of 1% through narrow stock loops, and for a coded one of 1e-4."""

    modulation: str
    decoy: str
    coded_bits: int

    def models(self) -> list[Path]:
        return []

    def measure(self, run: Run) -> list[Row]:
        row = {"kind": "cost", "modulation": self.modulation, "decoy": self.decoy}
        return [
            row | {"raw_cost_db": self.raw(run.seed + 1), "coded_cost_db": self.coded(run.seed)}
        ]

    def raw(self, seed: int) -> float | None:
        modulation = MODULATIONS[self.modulation]
        link = next(link for link in stock_links(modulation) if link.timing == "Gardner")

        def needed(transmit: Transmit | None, start: float) -> float | None:
            trial = Trial(link, transmit, _COST_BITS, seed)
            return threshold_db(lambda db: trial.receive(db, NARROW, _COST_BITS).ber, start, 40)

        before = needed(None, likely_threshold_db(modulation))
        after = before and needed(mimicking(self.decoy), before + 5)
        return after - before if before and after else None

    def coded(self, seed: int) -> float | None:
        """Under ideal synchronisation. The soft bits know nothing of the decoy."""
        waveform, rng = Waveform.named(self.modulation, 2, 0.35), np.random.default_rng(seed)
        data = rng.integers(0, 2, self.coded_bits + 2 * _CODE[0], np.uint8)
        encoder = fec.extended_encoder(fec.cc_encoder_make(*_CODE), None, "11")
        clean = modem.modulate(_through(data, encoder), waveform)
        noise = rng.standard_normal(2 * len(clean), np.float32).view(np.complex64)

        def symbols(samples: np.ndarray) -> np.ndarray:
            return modem.receive_filter(samples, waveform)[waveform.first_symbol :: waveform.sps]

        def ber(sent: np.ndarray, hiss: np.ndarray, es_n0_db: float) -> float:
            heard = sent + hiss * np.float32(math.sqrt(waveform.sps / 2 / 10 ** (es_n0_db / 10)))
            decoder = fec.extended_decoder(fec.cc_decoder.make(*_CODE), None, None, "11")
            decoded = _through(_soft_bits(heard, waveform), decoder)[: self.coded_bits]
            return float(np.mean(decoded != data[: len(decoded)]))

        start, thresholds = likely_threshold_db(waveform.modulation) - 4, []
        for sent in (clean, mimicking(self.decoy)(clean, waveform)):
            ber_at = partial(ber, symbols(sent), symbols(noise))
            thresholds.append(threshold_db(ber_at, start, 40, CODED_BER))
        before, after = thresholds
        return None if before is None or after is None else after - before


def _soft_bits(symbols: np.ndarray, waveform: Waveform) -> np.ndarray:
    """Max-log likelihood ratios, which are 1 or -1 for a clean symbol's weakest bits."""
    modulation = waveform.modulation
    points, width = np.array(modulation.points, np.complex64), modulation.bits_per_symbol
    distances = np.abs(symbols[:, None] - points) ** 2
    labels = unpack(np.arange(len(points)), width).reshape(-1, width).T.astype(bool)
    ratios = [distances[:, ~ones].min(1) - distances[:, ones].min(1) for ones in labels]
    return (np.stack(ratios, 1).ravel() / np.abs(modulation.neighbours[0]).min() ** 2).astype("f4")


def _through(items: np.ndarray, block: object) -> np.ndarray:
    sink = blocks.vector_sink_b()
    run_chain(play([items], items.dtype.type), block, sink)
    return np.frombuffer(bytes(sink.data()), np.uint8)
