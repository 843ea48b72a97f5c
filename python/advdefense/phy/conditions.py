"""The conditions under which an intruder hears a transmitter, and data drawn under them."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import torch

from . import channels, modem
from .modulations import MODULATIONS, PAPER_CLASSES, Modulation
from .waveform import Waveform

WINDOW = 128  # samples
_WINDOWS_PER_STREAM = 64

# Maps a clean stream, with the waveform that made it, to what is transmitted.
Transmit = Callable[[np.ndarray, Waveform], np.ndarray]


@dataclass(frozen=True)
class Conditions:
    """Ranges are `(low, high)` and drawn uniformly."""

    snr_db: tuple[float, float]
    rolloff: tuple[float, float]
    synchronised: bool  # windows start on a symbol, with no carrier or timing offset
    max_frequency_offset: float = 0.0  # cycles a sample
    lowest_gfsk_index: float = 1.0  # half of the GFSK streams draw h from here to 1
    sps: int = 8

    def at(self, snr_db: float) -> "Conditions":
        return replace(self, snr_db=(snr_db, snr_db))

    def draw_waveform(self, modulation: Modulation, rng: np.random.Generator) -> Waveform:
        if modulation.gaussian_bt and rng.random() < 0.5:
            modulation = replace(modulation, fsk_index=rng.uniform(self.lowest_gfsk_index, 1.0))
        return Waveform(modulation, self.sps, rng.uniform(*self.rolloff))

    def receive(self, windows: torch.Tensor, rng: torch.Generator) -> torch.Tensor:
        """What the intruder hears of unit-power complex `windows`."""
        if not self.synchronised:
            windows = channels.offset_carrier(windows, self.max_frequency_offset, rng)
        return channels.add_noise(windows, channels.uniform(len(windows), *self.snr_db, rng), rng)


PAPER = Conditions(snr_db=(20, 20), rolloff=(0.25, 0.25), synchronised=True)
FIELD = Conditions(
    snr_db=(0, 30),
    rolloff=(0.2, 0.5),
    synchronised=False,
    max_frequency_offset=0.001,
    lowest_gfsk_index=0.25,
)
CONDITIONS = {"field": FIELD, "paper": PAPER}


def transmitted_windows(
    conditions: Conditions,
    per_class: int,
    rng: np.random.Generator,
    transmit: Transmit | None = None,
    window: int = WINDOW,
) -> tuple[torch.Tensor, torch.Tensor]:
    """Noiseless complex windows `(8 * per_class, window)`, class by class, and their labels.

    Windows do not overlap, and each run of 64 comes from one stream.
    """
    streams = -(-per_class // _WINDOWS_PER_STREAM)
    count = min(per_class, _WINDOWS_PER_STREAM)
    classes = []
    for name in PAPER_CLASSES:
        cuts = []
        for _ in range(streams):
            waveform = conditions.draw_waveform(MODULATIONS[name], rng)
            stream = modem.random_signal(waveform, (1, (count + 2) * window), rng)[0]
            if transmit:
                stream = transmit(stream, waveform)
            if not conditions.synchronised:
                stream = _advance(stream, rng.uniform(window / 2, 3 * window / 2))
            cuts.append(stream[: count * window].reshape(count, window))
        classes.append(np.concatenate(cuts)[:per_class])
    labels = torch.arange(len(classes)).repeat_interleave(per_class)
    return torch.from_numpy(np.concatenate(classes)), labels


def _advance(stream: np.ndarray, samples: float) -> np.ndarray:
    """Drop a fractional number of samples from the start, by band-limited interpolation."""
    whole, fraction = divmod(samples, 1)
    offsets = np.arange(-8, 9) + fraction
    taps = np.sinc(offsets) * np.cos(np.pi * offsets / 18) ** 2
    return np.convolve(stream, taps.astype(np.float32), "same")[int(whole) :]
