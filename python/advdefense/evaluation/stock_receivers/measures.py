"""The error floor, the slips and the extra SNR of a stock link behind a defence."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from gnuradio import blocks, channels

from ...flowgraphs.offline import collect, play, run_chain
from ...phy.codes import pack
from ...phy.conditions import Transmit
from ...phy.modulations import Modulation
from .counting import Tally, equivalents, tally
from .links import MULTIPATH, StockLink, stock_links

FLOOR_BITS = 1_000_000
FLOOR_ALLOWED = 2e-5  # raw BER, which any code removes
TARGET_BER = 0.01  # raw, and about where a convolutional code begins to work
_THRESHOLD_BITS = 100_000  # 1,000 errors at the target, which fixes the SNR to about 0.1 dB
# Symbols. The tutorial's equaliser takes steps of 1e-4, so it needs tens of thousands.
_SETTLING, _EQUALISER_SETTLING = 4000, 40_000
_TAIL = 1000  # symbols that the filters keep back, and that the count leaves out
# Enough to take the loops through every phase of the carrier and the clock.
_CARRIER_OFFSET, _CLOCK_RATIO = 2e-5, 1 + 20e-6  # cycles a symbol; a ratio of sample rates


def floor_snr_db(modulation: Modulation) -> float:
    """An Es/N0 of 30 dB, and for an alphabet denser than 8PSK as much more as keeps its margin."""
    closest = np.abs(modulation.neighbours[0]).min()
    return 30.0 + max(0, round(20 * math.log10(2 * math.sin(math.pi / 8) / closest)))


def likely_threshold_db(modulation: Modulation) -> float:
    """With ideal synchronisation, a BER of 1% needs an Es/N0 near 10 / d^2 for points d apart."""
    return 11 - 20 * math.log10(np.abs(modulation.neighbours[0]).min()) + 6 * modulation.is_fsk


class Trial:
    """Random bits from a link's stock modulator, through a defence and the link's channel.

    Parameters:
        link: The stock blocks.
        transmit: The defence, or None for the clean signal.
        bits: The least number of bits to count, after the receiver has settled.
        seed: For the bits and the noise.
    """

    def __init__(self, link: StockLink, transmit: Transmit | None, bits: int, seed: int) -> None:
        self.link, self.seed = link, seed
        waveform, modulation = link.waveform, link.waveform.modulation
        self._settling = _EQUALISER_SETTLING if link.equalised else _SETTLING
        symbols = self._symbols(bits)
        size = -(-symbols // 8) * modulation.bits_per_symbol
        data = np.random.default_rng(seed).integers(0, 256, size, np.uint8)
        values = pack(np.unpackbits(data), modulation.bits_per_symbol).astype(np.uint8)
        self._references = [values]
        if not (modulation.is_fsk or link.is_differential):
            self._references = equivalents(values, link.points, modulation.staggered)
        sent = collect(play([data], np.uint8), *link.modulator())
        if transmit:
            sent = transmit(sent, waveform)
        # The level is set at the transmitter, so the receiver gets the echoes' gain as well.
        sent = sent / np.sqrt(np.mean(np.abs(sent) ** 2))
        taps = MULTIPATH if link.multipath else (1,)
        offset = 0 if link.needs_still_carrier else _CARRIER_OFFSET / waveform.sps
        channel = channels.channel_model(0, offset, _CLOCK_RATIO, taps)
        self._air = collect(play([sent]), channel)
        # channel_model draws its own noise from a small pool, which biases low error rates.
        noise = np.random.default_rng([seed, 1]).standard_normal(2 * len(self._air), np.float32)
        energy = abs(sum(taps)) ** 2 * waveform.sps  # of a symbol, at the gain of the band's centre
        self._noise = noise.view(np.complex64) * math.sqrt(energy / 2)

    def _symbols(self, bits: int) -> int:
        return self._settling + bits // self.link.waveform.modulation.bits_per_symbol + 2 * _TAIL

    def receive(self, es_n0_db: float, width: float, bits: int, carrier_width: float = 0) -> Tally:
        """The errors in about the first `bits`, with loops of this `width`."""
        symbols = self._symbols(bits)
        part = slice(symbols * self.link.waveform.sps)
        heard = self._air[part] + self._noise[part] * 10 ** (-es_n0_db / 20)
        sink = blocks.vector_sink_b(1, symbols)
        run_chain(play([heard]), *self.link.demodulator(width, carrier_width), sink)
        return tally(
            np.frombuffer(bytes(sink.data()), np.uint8),
            [reference[: symbols - _TAIL] for reference in self._references],
            self.link.waveform.modulation.bits_per_symbol,
            self._settling,
        )


def widest_clean_loops(clean: Trial, bits: int) -> tuple[float, Tally] | None:
    """The widest of the usual loops that decode the clean signal, and what they give."""
    es_n0_db = floor_snr_db(clean.link.waveform.modulation)
    for width in clean.link.loop_widths:
        # Most settings that fail do so at once.
        for part in (bits // 10, bits):
            result = clean.receive(es_n0_db, width, part)
            if result.slips or result.errors > FLOOR_ALLOWED * bits:
                break
        else:
            return width, result
    return None


def threshold_db(
    ber_at: Callable[[float], float], start_db: float, most_db: float, target: float = TARGET_BER
) -> float | None:
    """The Es/N0 at which the BER crosses the target, or None if it does not by `most_db`."""

    def excess(es_n0_db: float) -> float:
        return math.log(max(ber_at(es_n0_db), 1e-6) / target)

    here, before = start_db, excess(start_db)
    step = 1.0 if before > 0 else -1.0
    while here < most_db:
        after = excess(here + step)
        if (after > 0) != (before > 0):
            return here + step * before / (before - after)
        here, before = here + step, after
    return None


def measure_link(
    link: StockLink, transmit: Transmit, bits: int = FLOOR_BITS, seed: int = 1
) -> dict[str, Any]:
    """One row of results. The clean signal alone chooses the loops' width.

    Parameters:
        link: The stock blocks.
        transmit: The defence, which maps clean samples and their waveform to what is sent.
        bits: How many to count for the floor.
        seed: For the bits and the noise.

    The row's `loop_width` is None, and it has no results, if no usual loops decode the clean
    signal. Its `extra_snr_db` is None if the defended link never reaches the target.
    """
    modulation = link.waveform.modulation
    es_n0_db = floor_snr_db(modulation)
    row: dict[str, Any] = {
        "modulation": modulation.name,
        "receiver": link.receiver,
        "sps": link.waveform.sps,
        "fsk_index": modulation.fsk_index,
        "channel": "multipath" if link.multipath else "flat",
        "es_n0_db": es_n0_db,
        "loop_width": None,
    }
    clean = Trial(link, None, bits, seed)
    if not (found := widest_clean_loops(clean, bits)):
        return row
    width, reference = found
    defended, few = Trial(link, transmit, bits, seed), min(bits, _THRESHOLD_BITS)
    floor = defended.receive(es_n0_db, width, bits)
    start = likely_threshold_db(modulation)
    before = threshold_db(lambda db: clean.receive(db, width, few).ber, start, es_n0_db)
    after = before and threshold_db(
        lambda db: defended.receive(db, width, few).ber, before + 1.5, es_n0_db
    )
    return row | {
        "loop_width": width,
        "bits": floor.bits,
        "clean_ber": reference.ber,
        "ber": floor.ber,
        "slips": floor.slips,
        "has_floor": bool(floor.slips) or floor.ber > reference.ber + FLOOR_ALLOWED,
        "clean_es_n0_db": before,
        "extra_snr_db": after - before if before and after else None,
    }


def measure_modulation(
    modulation: Modulation, transmit: Transmit, bits: int = FLOOR_BITS, seed: int = 1
) -> list[dict[str, Any]]:
    """A row from `measure_link` for each of the modulation's stock links."""
    return [measure_link(link, transmit, bits, seed) for link in stock_links(modulation)]
