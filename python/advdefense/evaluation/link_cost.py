"""The SNR and the energy per bit that a link needs for a coded BER of 1e-4."""

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from gnuradio import blocks

from ..blocks.frame_sink import frame_sink
from ..blocks.frame_source import frame_source
from ..blocks.front_end import front_end
from ..flowgraphs.link import Link
from ..flowgraphs.offline import collect, play, run_chain
from ..link.packets import CRC_BYTES, HEADER_BYTES
from ..phy.channels import Channel
from ..phy.codes import BLOCK_BITS, find_code
from ..phy.waveform import Multilevel

TARGET_BER = 1e-4
# What the receiver has to find by itself in every measurement.
IMPAIRMENTS = Channel(max_frequency_offset=0.005, clock_ppm=50, gain_db=-30, dc_offset=0.01 + 0.02j)
_ENOUGH_ERRORS = 400  # they come about eight at a time
_DECADE_DB = 1.15  # of the coded BER, near the target
_HOPELESS_DB = 12.0  # above the start of the search
_START_DB = 3.5  # Es/N0 of the search's start: a little under what clean BPSK needs at rate 2/3
_IDEAL_BLOCKS = 48  # that the ideal link sends before it looks at its count of errors


@dataclass(frozen=True)
class BerPoint:
    snr_db: float
    errors: int
    bits: int

    @property
    def ber(self) -> float:
        return self.errors / self.bits


@dataclass(frozen=True)
class Threshold:
    snr_db: float | None  # per sample; None if an error floor lies above the target
    points: tuple[BerPoint, ...]


# Takes an SNR and the most bits to spend on it.
Measure = Callable[[float, int], BerPoint]


def sent_frames(link: Link, defense: dict[str, Any] | None, frames: int) -> np.ndarray:
    """Test frames, at exactly unit power while the transmitter is on.

    `defense` holds the perturber's keywords. The ideal link sends as many bits, with no gaps.
    """
    if link.ideal:
        sent = collect(play([_payload(link, frames)], np.uint8), *link.transmit_stages(defense))
        return sent / np.sqrt(np.mean(np.abs(sent) ** 2))
    source = frame_source(link.modulation, link.code_rate, frames=frames)
    sent = collect(source, *link.transmit_stages(defense))
    return sent / np.sqrt(np.sum(np.abs(sent) ** 2) / (frames * link.frame_symbols * link.sps))


def synchronised_ber(link: Link, sent: np.ndarray, frames: int, seed: int = 1) -> Measure:
    """The `sent` frames, again and again, through the impairments and the synchronising receiver.

    The bits of a frame that is not found count as guesses.
    """
    counted, seeds = frames * _frame_bits(link), itertools.count(1000 * seed)

    def measure(snr_db: float, most_bits: int) -> BerPoint:
        sink, rounds = frame_sink(link.code_rate), 0

        def repeated() -> Iterator[np.ndarray]:
            nonlocal rounds
            while rounds * counted < most_bits and sink.errors() < _ENOUGH_ERRORS:
                rounds += 1
                yield sent

        channel = front_end(**IMPAIRMENTS.at(snr_db).streaming(next(seeds)))
        run_chain(play(repeated()), channel, link.receiver(), sink)
        missed = max(0, rounds * counted - sink.bits())
        return BerPoint(snr_db, sink.errors() + missed // 2, sink.bits() + missed)

    return measure


def ideal_ber(link: Link, seed: int = 1, sent: np.ndarray | None = None) -> Measure:
    """The same waveform and code in white noise alone, with nothing to synchronise.

    `sent` is what `sent_frames` gave for the ideal link, if it is not the clean signal.
    """
    seeds, link = itertools.count(1000 * seed), replace(link, ideal=True)
    width = link.waveform.modulation.bits_per_symbol
    frames = _IDEAL_BLOCKS // width if sent is None else len(sent) // (BLOCK_BITS * link.sps)
    clean, payload = sent_frames(link, None, frames), _payload(link, frames)
    sent = clean if sent is None else sent
    # A perturbation takes power from the symbols, and an ideal receiver knows how much.
    gain = 1 if link.waveform.constant_envelope else abs(np.vdot(clean, sent)) / len(clean)

    def measure(snr_db: float, most_bits: int) -> BerPoint:
        errors = bits = 0
        while errors < _ENOUGH_ERRORS and bits < most_bits:
            channel, decoded = Channel(gain_db=-20 * math.log10(gain)), blocks.vector_sink_b()
            air = front_end(**channel.at(snr_db).streaming(next(seeds)))
            run_chain(play([sent]), air, link.receiver(), decoded)
            errors += int(np.count_nonzero(decoded.data()[: len(payload)] != payload))
            bits += len(payload)
        return BerPoint(snr_db, errors, bits)

    return measure


def eb_n0_db(link: Link, snr_db: float) -> float:
    """The energy for each payload bit over the noise's density, with all of a frame's overhead."""
    symbols = BLOCK_BITS if link.ideal else link.frame_symbols
    return snr_db + 10 * math.log10(symbols * link.sps / _frame_bits(link))


def _frame_bits(link: Link) -> int:
    """A frame holds one code block for each bit of a symbol."""
    in_block = find_code(link.code_rate).block_payload
    in_block -= 0 if link.ideal else 8 * (HEADER_BYTES + CRC_BYTES)
    return link.waveform.modulation.bits_per_symbol * in_block


def _payload(link: Link, frames: int) -> np.ndarray:
    return np.random.default_rng(0).integers(0, 2, frames * _frame_bits(link), np.uint8)


def find_threshold(measure: Measure, link: Link, most_bits: int) -> Threshold:
    """Walk along the BER curve until a point lies near the target, and interpolate from it."""
    # Closer points need more, and so does a detector that takes in the noise of two samples.
    closeness = 4 / np.abs(link.waveform.modulation.neighbours[0]).min() ** 2
    scale = closeness * (2 if link.waveform.constant_envelope else 1) / link.sps
    if isinstance(link.waveform, Multilevel):  # whose detector sees half of each symbol
        scale *= 4
    start = snr_db = _START_DB + 10 * math.log10(scale)
    points: list[BerPoint] = []
    while snr_db < start + _HOPELESS_DB:
        points.append(point := measure(round(snr_db, 2), most_bits))
        # With no errors, all that is known is that the BER is under about one burst in the run.
        decades = math.log10(max(point.errors, 4) / point.bits / TARGET_BER)
        if point.errors and (abs(decades) < 0.35 or (len(points) > 12 and decades < 0)):
            return Threshold(point.snr_db + _DECADE_DB * decades, tuple(points))
        # A curve that flattens toward a floor would take many short steps.
        snr_db += (
            _DECADE_DB * decades * (1 + (decades > 0.7) * (len(points) > 2))
            if point.errors
            else -0.5
        )
    return Threshold(None, tuple(points))
