"""Differentiable receivers for periodic signals, which give a BER for any level of noise.

Each model takes the bands of several rows, and knows the symbols that were sent. A level of noise
is its RMS behind the receive filter, `(rows, 1)`, and a BER is `(receivers, rows)`.
"""

from collections.abc import Sequence

import numpy as np
import torch

from ....phy.waveform import Waveform
from .fsk import FskReceivers
from .linear import LinearReceivers, StaggeredReceivers


def model_of(
    waveforms: Sequence[Waveform], bits: Sequence[np.ndarray], device: torch.device
) -> LinearReceivers | FskReceivers:
    """The receivers for `waveforms`, which are all of one kind."""
    modulation = waveforms[0].modulation
    if modulation.is_fsk:
        return FskReceivers(waveforms, bits, device)
    kind = StaggeredReceivers if modulation.staggered else LinearReceivers
    return kind(waveforms, bits, device)
