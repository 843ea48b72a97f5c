"""The frames that the receiver classifies, and the links over which they reach it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch

from ..phy import channels, modem
from ..phy.fading import RicianChannel, delay
from ..phy.waveform import Waveform

CLASSES = ("BPSK", "QPSK", "8PSK", "QAM16")
SPS = 8
FRAME = 1024  # samples
SYMBOLS = FRAME // SPS
ROLLOFF = 0.35
_SAMPLE_RATE = 200e3
MAX_FREQUENCY_OFFSET = 5e-6 * 902e6 / _SAMPLE_RATE  # cycles a sample: 5 ppm at 902 MHz
MULTIPATH = RicianChannel(4.0, (0.0, 1.8, 3.4), (0.0, -2.0, -10.0), 4.0 / _SAMPLE_RATE)
_MARGIN = 64  # samples at each end, spoilt by the delays' wrapping round

Batch = tuple[torch.Tensor, torch.Tensor]  # complex frames `(count, FRAME)`, and class indices


@dataclass(frozen=True)
class Link:
    """Ranges are `(low, high)` and drawn uniformly. The SNR is the mean over the fading."""

    snr_db: tuple[float, float] = (30.0, 30.0)
    rolloff: tuple[float, float] = (ROLLOFF, ROLLOFF)
    max_frequency_offset: float = MAX_FREQUENCY_OFFSET
    multipath: RicianChannel | None = MULTIPATH

    def draw(self, per_class: int, rng: np.random.Generator) -> Batch:
        """Unit-power frames with random timing and phase. The classes take turns."""
        torch_rng = torch.Generator().manual_seed(int(rng.integers(1 << 62)))
        by_class = [self._transmit(name, per_class, rng) for name in CLASSES]
        signals = torch.from_numpy(np.stack(by_class, 1)).flatten(0, 1)
        signals = delay(signals, channels.uniform(len(signals), 0, SPS, torch_rng))
        if self.multipath:
            signals = self.multipath.fade(signals, torch_rng)
        frames = signals[:, _MARGIN:-_MARGIN]
        frames = channels.offset_carrier(frames, self.max_frequency_offset, torch_rng)
        snr_db = channels.uniform(len(frames), *self.snr_db, torch_rng)
        frames = unit_power(channels.add_noise(frames, snr_db, torch_rng))
        return frames, torch.arange(len(CLASSES)).repeat(per_class)

    def _transmit(self, name: str, count: int, rng: np.random.Generator) -> np.ndarray:
        """Consecutive cuts of a stream, with a new roll-off after every eighth."""
        length, cuts = FRAME + 2 * _MARGIN, []
        for done in range(0, count, 8):
            waveform = Waveform.named(name, SPS, rng.uniform(*self.rolloff))
            stream = modem.random_signal(waveform, (1, min(8, count - done) * length), rng)
            cuts.append(stream.reshape(-1, length))
        return np.concatenate(cuts)


PAPER_LINK = Link()


def unit_power(frames: torch.Tensor) -> torch.Tensor:
    """Each complex row at a mean power of 1, from any level; a row of zeros stays zero."""
    iq = torch.view_as_real(frames)
    iq = iq / iq.detach().abs().amax((1, 2), keepdim=True).clamp_min(1e-37)
    return torch.view_as_complex(iq * (2 * iq.square().mean((1, 2), keepdim=True) + 1e-12).rsqrt())


def evaluate(model: Callable[[torch.Tensor], torch.Tensor], frames: torch.Tensor) -> torch.Tensor:
    """The model's output without gradients, in batches that stay in the cache."""
    with torch.no_grad():
        return torch.cat([model(batch) for batch in frames.split(32)])
