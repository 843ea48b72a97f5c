"""The conditions under which a classifier hears a transmitter, and data drawn under them."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import torch

from . import channels, modem
from .fading import delay
from .modulations import MODULATIONS, PAPER_CLASSES, Modulation
from .pulses import advanced
from .waveform import Waveform

WINDOW = 128  # samples
_WINDOWS_PER_STREAM = 64
_MARGIN = 64  # samples at each end of a row, which delays spoil by wrapping round
_GMSK_INDICES = (0.4, 0.6)  # twice Bluetooth LE's tolerance about 1/2

# Maps a clean stream, with the waveform that made it, to what is transmitted.
Transmit = Callable[[np.ndarray, Waveform], np.ndarray]


@dataclass(frozen=True)
class Conditions(channels.Channel):
    """A channel, and the transmitters behind it. If `synchronised`, windows start on a symbol.

    Parameters:
        rolloff: The lowest and the highest roll-off, between which it is drawn uniformly.
        lowest_gfsk_index: Half of the GFSK streams draw their index from here to 1. If GMSK
            is a class too, they keep clear of its index, where the two would be one signal.
        sps: Samples per symbol.
        classes: The modulations that are sent. A label is an index into these.
    """

    rolloff: tuple[float, float] = (0.25, 0.25)
    lowest_gfsk_index: float = 1.0
    sps: int = 8
    classes: tuple[str, ...] = PAPER_CLASSES

    def draw_waveform(self, modulation: Modulation, rng: np.random.Generator) -> Waveform:
        if modulation.name == "GFSK" and rng.random() < 0.5:
            index = rng.uniform(self.lowest_gfsk_index, 1.0)
            while "GMSK" in self.classes and _GMSK_INDICES[0] < index < _GMSK_INDICES[1]:
                index = rng.uniform(self.lowest_gfsk_index, 1.0)
            modulation = replace(modulation, fsk_index=index)
        return Waveform(modulation, self.sps, rng.uniform(*self.rolloff))

    def distort(self, stream: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """What befalls a whole stream before it is cut into windows. Here, nothing does."""
        return stream

    def heard_windows(
        self, per_class: int, window: int, rng: np.random.Generator
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Windows at unit power and their labels, in which the classes take turns.

        Each window has its own timing and channel, and every eighth has a new waveform.
        """
        channel_rng = torch.Generator().manual_seed(int(rng.integers(1 << 62)))
        length, cuts = window + 2 * _MARGIN, []
        for name in self.classes:
            for done in range(0, per_class, 8):
                waveform = self.draw_waveform(MODULATIONS[name], rng)
                size = (1, min(8, per_class - done) * length)
                cuts.append(modem.random_signal(waveform, size, rng))
        by_class = torch.from_numpy(np.concatenate(cuts, 1)).reshape(-1, per_class, length)
        rows = by_class.transpose(0, 1).flatten(0, 1)
        if not self.synchronised:
            rows = delay(rows, channels.uniform(len(rows), 0, self.sps, channel_rng))
        heard = channels.unit_power(self.receive(rows, channel_rng, _MARGIN))
        return heard, torch.arange(len(self.classes)).repeat(per_class)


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
    """Noiseless complex windows `(classes * per_class, window)`, class by class, and their labels.

    Windows do not overlap, and each run of 64 comes from one stream.
    """
    streams = -(-per_class // _WINDOWS_PER_STREAM)
    count = min(per_class, _WINDOWS_PER_STREAM)
    classes = []
    for name in conditions.classes:
        cuts = []
        for _ in range(streams):
            waveform = conditions.draw_waveform(MODULATIONS[name], rng)
            stream = modem.random_signal(waveform, (1, (count + 2) * window), rng)[0]
            if transmit:
                stream = transmit(stream, waveform)
            stream = conditions.distort(stream, rng)
            if not conditions.synchronised:
                stream = advanced(stream, rng.uniform(window / 2, 3 * window / 2))
            cuts.append(stream[: count * window].reshape(count, window))
        classes.append(np.concatenate(cuts)[:per_class])
    labels = torch.arange(len(classes)).repeat_interleave(per_class)
    return torch.from_numpy(np.concatenate(classes)), labels
