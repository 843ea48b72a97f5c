"""Packets of stock GMSK through moving and jammed channels, with and without the cloak."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from gnuradio import blocks, channels

from ...blocks.cloak import cloak
from ...blocks.uncloak import uncloak
from ...defenses.keyed.keys import scratch_key
from ...flowgraphs.offline import collect, play, run_chain
from ...phy.modulations import MODULATIONS
from ...phy.waveform import Waveform
from ..stock_receivers.links import StockLink
from ..studies.runner import Row, Run

BANDWIDTH, SNR_DB, PACKET_BITS = 0.35, 25, 400  # the SNR is in each sample
_LINK = StockLink(Waveform(MODULATIONS["GMSK"], 4), "discriminator")
_SINUSOIDS, _SINC_TAPS = 8, 8  # the stock fading blocks' defaults in Companion
_PATH_DELAYS, _PATH_GAINS = (0, 0.5, 1.3), (1, 0.5, 0.3)

Channel = Callable[[np.ndarray, int], np.ndarray]  # from samples at unit power, and a seed


def rayleigh(doppler: float) -> Channel:
    """Here and below, frequencies are in bandwidths, and times in their inverse."""
    return lambda air, seed: collect(
        play([air]), channels.fading_model(_SINUSOIDS, doppler * BANDWIDTH, False, 0, seed)
    )


def three_paths(doppler: float) -> Channel:
    # The stock block has no taps before its first, so all paths are put in their middle.
    delays = [delay + _SINC_TAPS / 2 - 1 for delay in _PATH_DELAYS]
    gains = np.divide(_PATH_GAINS, np.linalg.norm(_PATH_GAINS)).tolist()
    settings = _SINUSOIDS, doppler * BANDWIDTH, False, 0
    return lambda air, seed: collect(
        play([air]), channels.selective_fading_model(*settings, seed, delays, gains, _SINC_TAPS)
    )


def phase_noise(linewidth: float) -> Channel:
    def channel(air: np.ndarray, seed: int) -> np.ndarray:
        deviation = math.sqrt(2 * np.pi * linewidth * BANDWIDTH)
        return air * np.exp(
            1j * np.random.default_rng(seed).normal(0, deviation, len(air)).cumsum()
        )

    return channel


def drift(rate: float, reach: float = 0.02) -> Channel:
    """Up and down to `reach`, so that the bare link stays inside its channel filter."""

    def channel(air: np.ndarray, seed: int) -> np.ndarray:
        swept = rate * BANDWIDTH * np.arange(len(air))
        frequency = np.abs((swept - reach) % (4 * reach) - 2 * reach) - reach
        return air * np.exp(2j * np.pi * BANDWIDTH * frequency.cumsum())

    return channel


CHANNELS: dict[str, Channel] = {
    "Rayleigh, Doppler 1.4e-4": rayleigh(1.4e-4),
    "Rayleigh, Doppler 1e-3": rayleigh(1e-3),
    "Rayleigh, Doppler 3e-3": rayleigh(3e-3),
    "three paths, Doppler 1.4e-4": three_paths(1.4e-4),
    "phase noise, linewidth 3e-4": phase_noise(3e-4),
    "drift 5e-7": drift(5e-7),
}


def packets_lost(channel: Channel, is_cloaked: bool, packets: int, seed: int) -> int:
    """Of `packets` in one stream. A packet is lost unless all its bits come out in a row."""
    rng = np.random.default_rng(seed)
    data = rng.integers(0, 256, (packets + 2, PACKET_BITS // 8), np.uint8)  # the ends settle
    air = collect(blocks.vector_source_b(data.ravel()), *_LINK.modulator())
    with scratch_key() as key_file:
        if is_cloaked:
            air = collect(play([air]), cloak(key_file, BANDWIDTH))
        heard = channel(np.pad(air, (0, _SINC_TAPS)), seed)
        heard += rng.normal(0, 10 ** (-SNR_DB / 20) / 2**0.5, 2 * len(heard)).view(complex)
        ahead = [uncloak(key_file, BANDWIDTH)] if is_cloaked else []
        receiver = [*_LINK.demodulator(_LINK.loop_widths[0]), sink := blocks.vector_sink_b()]
        run_chain(play([heard.astype(np.complex64)]), *ahead, *receiver)
    bits = bytes(sink.data())
    return sum(np.unpackbits(packet).tobytes() not in bits for packet in data[1:-1])


@dataclass(frozen=True)
class MotionPoint:
    name: str  # one of `CHANNELS`
    packets: int

    def models(self) -> list[Path]:
        return []

    def measure(self, run: Run) -> list[Row]:
        seed = run.seed_for(self) % (1 << 31)
        bare, cloaked = (
            packets_lost(CHANNELS[self.name], is_cloaked, self.packets, seed) / self.packets
            for is_cloaked in (False, True)
        )
        row = {"kind": "motion", "channel": self.name, "packets": self.packets}
        return [row | {"bare": bare, "cloaked": cloaked}]
