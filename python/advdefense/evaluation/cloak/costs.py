"""What the cloak costs in energy, error, width, delay and peaks, measured through its blocks."""

import itertools
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import scipy.fft

from ...bindings.native_cloak import Geometry, Sender
from ...blocks.cloak import cloak
from ...blocks.front_end import front_end
from ...blocks.uncloak import uncloak
from ...defenses.keyed.keys import load_key, scratch_key
from ...flowgraphs.offline import collect, play
from ..signal_quality import peak_to_average_db
from ..stock_receivers.links import MULTIPATH
from ..studies.runner import Row, Run
from .inputs import band_limited_noise
from .links import OFFSETS

COST_SNRS_DB, RESAMPLED_SNR_DB = (5, 10, 20), 10
_NOISELESS_DB = 100.0
_SEARCHED_SNRS_DB = range(6, -7, -1)
_LONE_BURSTS = 40
_ENOUGH_FRAMES = 0.9  # of those sent


@dataclass(frozen=True)
class CostPoint:
    """The input is noise that fills the band to its edges. Every SNR is inside the band."""

    bandwidth: float
    frames: int

    def models(self) -> list[Path]:
        return []

    def measure(self, run: Run) -> list[Row]:
        geometry, seed = Geometry(self.bandwidth), run.seed_for(self) % (1 << 31)
        size = self.frames * geometry.length
        clean = band_limited_noise(size, self.bandwidth, np.random.default_rng(seed))
        with scratch_key() as key_file:
            air = collect(play([clean]), cloak(key_file, self.bandwidth))
            power_db = _db(np.mean(np.abs(air) ** 2))

            def received(
                snr_db: float, air: np.ndarray = air, **more: Any
            ) -> tuple[np.ndarray, int]:
                per_sample_db = snr_db + _db(self.bandwidth) - power_db
                channel = front_end(per_sample_db, seed=seed, **OFFSETS | more)
                block = uncloak(key_file, self.bandwidth)
                given = collect(play([air]), channel, block)[:size]
                return np.pad(given, (0, size - len(given))) - clean, block.frames()

            def lowest_db(air: np.ndarray, frames: int) -> int | None:
                enough = itertools.takewhile(
                    lambda snr_db: received(snr_db, air)[1] >= _ENOUGH_FRAMES * frames,
                    _SEARCHED_SNRS_DB,
                )
                return min(enough, default=None)

            def cost_db(snr_db: float, **more: Any) -> float:
                return snr_db + _db(self._in_band(received(snr_db, **more)[0]))

            costs = {
                f"cost_db_at_{snr_db}": cost_db(snr_db, clock_ppm=0.0) for snr_db in COST_SNRS_DB
            }
            # The stock resampler that makes a clock offset also fades the outer fifth of the band.
            costs["resampled_cost_db"] = cost_db(RESAMPLED_SNR_DB)
            errors = {
                name: _db(np.mean(np.abs(received(_NOISELESS_DB, taps=taps)[0]) ** 2))
                for name, taps in (("error_db", (1,)), ("multipath_error_db", MULTIPATH))
            }
            lone = self._lone_bursts(key_file, clean[: geometry.length])
            limits = {
                "lowest_snr_db": lowest_db(air, self.frames),
                "lowest_burst_snr_db": lowest_db(lone, _LONE_BURSTS),
            }
        return [
            {"kind": "cost", "bandwidth": self.bandwidth, "frames": self.frames, **costs, **errors}
            | limits
            | {
                "width": occupied_width(air) / self.bandwidth,
                "peak_to_average_db": peak_to_average_db(air),
                "frame_samples": geometry.length,
                # One frame to gather the input, and one to cross the air.
                "delay_samples": 2 * geometry.length + 1,
            }
        ]

    def _lone_bursts(self, key_file: Path, clean: np.ndarray) -> np.ndarray:
        """Of one frame, each from a sender that the receiver has never heard."""
        bursts = []
        for gap in range(_LONE_BURSTS):
            sender = Sender(load_key(key_file).secret, self.bandwidth)
            sender.push(clean)
            sender.finish()
            bursts.append(np.pad(sender.take(), (0, len(clean) + 7 * gap)))
        return np.concatenate(bursts)

    def _in_band(self, error: np.ndarray) -> float:
        is_inside = np.abs(scipy.fft.fftfreq(len(error))) <= self.bandwidth / 2
        return float(np.sum(np.abs(scipy.fft.fft(error, norm="forward")[is_inside]) ** 2))


def occupied_width(samples: np.ndarray) -> float:
    """The width that holds 99.9% of the power, over the sample rate."""
    below = np.cumsum(np.abs(scipy.fft.fftshift(scipy.fft.fft(samples))) ** 2, dtype=float)
    low, high = np.searchsorted(below / below[-1], (0.0005, 0.9995))
    return float(high - low) / len(samples)


def _db(ratio: Any) -> float:
    return 10 * math.log10(ratio)
