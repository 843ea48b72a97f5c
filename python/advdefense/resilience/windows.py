"""The windows that the receiver classifies, and the conditions under which it hears them."""

import numpy as np
import torch

from ..attacks.criteria import Model
from ..phy.conditions import Conditions
from ..phy.fading import RicianChannel
from ..phy.synchronisation import BlindSynchroniser

CLASSES = ("BPSK", "QPSK", "8PSK", "QAM16")
SPS = 8
WINDOW = 1024  # samples
SYMBOLS = WINDOW // SPS
ROLLOFF = 0.35
_SAMPLE_RATE = 200e3
MAX_FREQUENCY_OFFSET = 5e-6 * 902e6 / _SAMPLE_RATE  # cycles a sample: 5 ppm at 902 MHz
FADING = Conditions(
    snr_db=(30.0, 30.0),
    max_frequency_offset=MAX_FREQUENCY_OFFSET,
    multipath=RicianChannel(4.0, (0.0, 1.8, 3.4), (0.0, -2.0, -10.0), 4.0 / _SAMPLE_RATE),
    rolloff=(ROLLOFF, ROLLOFF),
    sps=SPS,
    classes=CLASSES,
)
SYNCHRONISER = BlindSynchroniser(SYMBOLS, SPS, ROLLOFF)

Batch = tuple[torch.Tensor, torch.Tensor]  # complex windows `(count, WINDOW)`, and class indices


def draw(
    per_class: int, rng: np.random.Generator, conditions: Conditions = FADING, pool: int = 1
) -> Batch:
    return conditions.heard_windows(per_class, pool * WINDOW, rng)


def evaluate(model: Model, windows: torch.Tensor) -> torch.Tensor:
    """The model's output without gradients, in batches that stay in the cache."""
    with torch.no_grad():
        return torch.cat([model(batch) for batch in windows.split(32)])
