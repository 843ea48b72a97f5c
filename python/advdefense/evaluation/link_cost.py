"""The SNR that a link needs for a coded BER of 1e-4, measured in flowgraphs."""

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..blocks.frame_sink import frame_sink
from ..blocks.frame_source import frame_source
from ..blocks.front_end import front_end
from ..flowgraphs.link import Link
from ..flowgraphs.loopback import count_errors
from ..flowgraphs.offline import collect, play, run_chain
from ..link.packets import CRC_BYTES, HEADER_BYTES
from ..phy.channels import Channel
from ..phy.codes import find_code

TARGET_BER = 1e-4
# What the receiver has to find by itself in every measurement.
IMPAIRMENTS = Channel(max_frequency_offset=0.005, clock_ppm=50, gain_db=-30, dc_offset=0.01 + 0.02j)
_ENOUGH_ERRORS = 400  # they come about eight at a time
_DECADE_DB = 1.15  # of the coded BER, near the target
_HOPELESS_DB = 12.0  # above the start of the search
_START_DB = 3.5  # Es/N0 of the search's start: a little under what clean BPSK needs at rate 2/3
_ROUND_BITS = 100_000  # that the ideal link sends before it looks at its count of errors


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

    `defense` holds the perturber's keywords.
    """
    source = frame_source(link.modulation, link.code_rate, frames=frames)
    sent = collect(source, *link.transmit_stages(defense))
    return sent / np.sqrt(np.sum(np.abs(sent) ** 2) / (frames * link.frame_symbols * link.sps))


def synchronised_ber(link: Link, sent: np.ndarray, frames: int, seed: int = 1) -> Measure:
    """The `sent` frames, again and again, through the impairments and the synchronising receiver.

    The bits of a frame that is not found count as guesses.
    """
    in_block = find_code(link.code_rate).block_payload - 8 * (HEADER_BYTES + CRC_BYTES)
    counted = frames * link.waveform.modulation.bits_per_symbol * in_block
    seeds = itertools.count(1000 * seed)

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


def ideal_ber(link: Link, seed: int = 1) -> Measure:
    """The same waveform and code in white noise alone, with nothing to synchronise."""
    seeds, link = itertools.count(1000 * seed), replace(link, ideal=True)

    def measure(snr_db: float, most_bits: int) -> BerPoint:
        errors = bits = 0
        while errors < _ENOUGH_ERRORS and (count := min(_ROUND_BITS, most_bits - bits)):
            errors += count_errors(link, Channel().at(snr_db), count, next(seeds))
            bits += count
        return BerPoint(snr_db, errors, bits)

    return measure


def find_threshold(measure: Measure, link: Link, most_bits: int) -> Threshold:
    """Walk along the BER curve until a point lies near the target, and interpolate from it."""
    # Closer points need more, and so does a detector that takes in the noise of two samples.
    closeness = 4 / np.abs(link.waveform.modulation.neighbours[0]).min() ** 2
    scale = closeness * len(link.waveform.detector_offsets) / link.sps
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
