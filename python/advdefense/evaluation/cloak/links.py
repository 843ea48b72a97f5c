"""Links of stock blocks, each run with and without the cloak around its channel."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import pmt
from gnuradio import analog, blocks, digital, filter, gr
from scipy.signal import correlate

from ...blocks.cloak import cloak
from ...blocks.front_end import front_end
from ...blocks.uncloak import uncloak
from ...defenses.keyed.keys import scratch_key
from ...flowgraphs.offline import collect, run_chain
from ...phy.codes import pack
from ...phy.modulations import MODULATIONS
from ...phy.waveform import Waveform
from ..stock_receivers.counting import tally
from ..stock_receivers.links import MULTIPATH, StockLink
from ..studies.runner import Row, Run

# Those of our own link's tests. Only the cloaked link gets them: the bare one is at its best.
OFFSETS: dict[str, Any] = {"frequency_offset": 0.005, "clock_ppm": 50.0, "dc_offset": 0.05j}


@dataclass(frozen=True)
class Result:
    errors: float  # wrong bits, lost packets, or the audio's error over its own power
    count: int  # bits, packets or audio samples

    @property
    def rate(self) -> float:
        return self.errors / self.count


class UsersLink(Protocol):
    """A stock transmitter with its payload, and a stock receiver."""

    bandwidth: float
    unit: str  # what a `Result` counts

    def transmitter(self) -> list[Any]:
        """New blocks, from a source to samples."""

    def receiver(self) -> list[Any]:
        """New blocks, from samples to a vector sink."""

    def score(self, sink: Any) -> Result: ...


class OfdmLink:
    """`ofdm_tx` and `ofdm_rx` with packets of mixed sizes, at twice their own sample rate."""

    bandwidth, unit = 0.45, "packets"

    def __init__(self, size: int, rng: np.random.Generator) -> None:
        self._packets = [rng.bytes(length) for length in rng.integers(10, 150, size // 2000)]

    def transmitter(self) -> list[Any]:
        packets = [*self._packets, bytes(range(100))]  # the filters keep the last one's end back
        starts = np.cumsum([0, *map(len, packets[:-1])]).tolist()
        tags = [
            gr.tag_utils.python_to_tag((at, pmt.intern("packet_len"), pmt.from_long(len(packet))))
            for at, packet in zip(starts, packets, strict=True)
        ]
        source = blocks.vector_source_b(list(b"".join(packets)), False, 1, tags)
        modulator = digital.ofdm_tx(packet_length_tag_key="packet_len")
        # As on a radio. The receiver misses some of the packets that follow another at once.
        gaps = digital.burst_shaper_cc([], 80, 80, False, "packet_len")
        return [source, modulator, gaps, filter.rational_resampler_ccf(2, 1)]

    def receiver(self) -> list[Any]:
        demodulator = digital.ofdm_rx(packet_length_tag_key="rx_len")
        gate = blocks.tag_gate(gr.sizeof_gr_complex)  # as a radio is, between two stock ends
        return [gate, filter.rational_resampler_ccf(1, 2), demodulator, blocks.vector_sink_b()]

    def score(self, sink: Any) -> Result:
        received = bytes(sink.data())
        return Result(sum(packet not in received for packet in self._packets), len(self._packets))


class SingleCarrierLink:
    """A `StockLink` at its usual, widest loops."""

    unit = "bits"

    def __init__(
        self, link: StockLink, bandwidth: float, size: int, rng: np.random.Generator
    ) -> None:
        self._link, self.bandwidth = link, bandwidth
        self._bits = link.waveform.modulation.bits_per_symbol
        self._settling = 40_000 if link.equalised else 4000  # symbols; CMA takes steps of 1e-4
        self._data = rng.integers(0, 256, (size + self._settling * self._bits) // 8, np.uint8)

    def transmitter(self) -> list[Any]:
        return [blocks.vector_source_b(self._data), *self._link.modulator()]

    def receiver(self) -> list[Any]:
        return [*self._link.demodulator(self._link.loop_widths[0]), blocks.vector_sink_b()]

    def score(self, sink: Any) -> Result:
        sent = pack(np.unpackbits(self._data), self._bits).astype(np.uint8)
        counted = tally(np.array(sink.data(), np.uint8), [sent], self._bits, self._settling)
        return Result(counted.errors, counted.bits)


class FmLink:
    """`nbfm_tx` and `nbfm_rx` with 5 kHz of deviation, at 48 kS/s behind a channel filter."""

    bandwidth, unit = 16 / 48, "audio samples"
    _AUDIO_RATE, _RATE = 16_000, 48_000

    def __init__(self, size: int, rng: np.random.Generator) -> None:
        voice_band = filter.firdes.band_pass(1, self._AUDIO_RATE, 300, 2200, 200)
        audio = np.convolve(rng.standard_normal(size // 4), voice_band, "same")
        self._audio = (0.15 * audio / audio.std()).astype(np.float32)

    def transmitter(self) -> list[Any]:
        return [blocks.vector_source_f(self._audio), analog.nbfm_tx(self._AUDIO_RATE, self._RATE)]

    def receiver(self) -> list[Any]:
        channel = filter.fir_filter_ccf(1, filter.firdes.low_pass(1, self._RATE, 8000, 1000))
        return [channel, analog.nbfm_rx(self._AUDIO_RATE, self._RATE), blocks.vector_sink_f()]

    def score(self, sink: Any) -> Result:
        """What is left when the best short filter of the sent audio is taken from the received."""
        heard, edge = np.array(sink.data()), 1000
        delay = int(correlate(heard[: 4 * edge], self._audio[: 3 * edge], "valid").argmax())
        places = np.arange(edge, len(self._audio) - edge)
        sent, heard = self._audio[places[:, None] + np.arange(-8, 9)], heard[places + delay]
        error = heard - sent @ np.linalg.lstsq(sent.astype(float), heard, rcond=None)[0]
        return Result(float(len(places) * np.var(error) / np.var(heard - error)), len(places))


# The multipath, and two SNRs inside `bandwidth`: one where the link struggles, and one where not.
CASES: dict[str, tuple[tuple[complex, ...], float, float]] = {
    "OFDM": ((1,), 13, 30),
    "QPSK tutorial": ((1,), 8, 30),
    "QPSK tutorial, multipath": (MULTIPATH, 8, 30),
    "GMSK": ((1,), 12, 30),
    "narrowband FM": ((1,), 12, 30),
}


def users_link(name: str, size: int, seed: int) -> UsersLink:
    """One of `CASES`, with a payload of about `size` bits or its like."""
    rng = np.random.default_rng(seed)
    if name == "OFDM":
        return OfdmLink(size, rng)
    if name == "GMSK":
        gmsk = StockLink(Waveform(MODULATIONS["GMSK"], 4), "discriminator")
        return SingleCarrierLink(gmsk, 0.35, size, rng)
    if name == "narrowband FM":
        return FmLink(size, rng)
    tutorial = StockLink(Waveform(MODULATIONS["QPSK"], 4, 0.35), "pfb_clock_sync", equalised=True)
    return SingleCarrierLink(tutorial, 1.35 / 4, size, rng)


def run_link(
    link: UsersLink, is_cloaked: bool, snr_db: float, taps: tuple[complex, ...], seed: int
) -> Result:
    """At the same transmitted power and the same noise, with or without the cloak."""
    per_sample_db, receiver = snr_db + 10 * math.log10(link.bandwidth), link.receiver()
    with scratch_key() as key_file:
        if is_cloaked:
            channel = front_end(per_sample_db, taps=taps, seed=seed, **OFFSETS)
            path = [cloak(key_file, link.bandwidth), channel, uncloak(key_file, link.bandwidth)]
        else:
            level = math.sqrt(np.mean(np.abs(collect(*link.transmitter())) ** 2))
            channel = front_end(per_sample_db, taps=taps, gain_db=20 * math.log10(level), seed=seed)
            path = [blocks.multiply_const_cc(1 / level), channel]
        run_chain(*link.transmitter(), *path, *receiver)
    return link.score(receiver[-1])


@dataclass(frozen=True)
class LinkPoint:
    name: str  # one of `CASES`
    size: int

    def models(self) -> list[Path]:
        return []

    def measure(self, run: Run) -> list[Row]:
        seed = run.seed_for(self) % (1 << 31)
        link, (taps, *snrs_db) = users_link(self.name, self.size, seed), CASES[self.name]
        rows = []
        for snr_db in snrs_db:
            bare, cloaked = (run_link(link, on, snr_db, taps, seed) for on in (False, True))
            rows.append(
                {"kind": "link", "link": self.name, "bandwidth": link.bandwidth, "snr_db": snr_db}
                | {
                    "bare": bare.rate,
                    "cloaked": cloaked.rate,
                    "count": bare.count,
                    "unit": link.unit,
                }
            )
        return rows
