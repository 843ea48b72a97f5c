"""What the models of the receivers share."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import torch

from ....phy.waveform import Waveform
from ..spectra import band_response, squared


@dataclass(frozen=True)
class Reception:
    """What the receivers made of a signal.

    Parameters:
        own, stock: The BERs of our receivers and of stock ones, as functions of the noise.
        looseness: `(measures, rows)` of how weak a timing loop's hold is. Each may rise by 1.
        damage: A penalty for what the BERs miss.
    """

    own: Callable[[torch.Tensor], torch.Tensor]
    stock: Callable[[torch.Tensor], torch.Tensor]
    looseness: torch.Tensor
    damage: torch.Tensor | float = 0.0


@lru_cache(512)
def receive_filter(waveform: Waveform, symbols: int) -> torch.Tensor:
    return band_response(waveform.receive_taps, waveform.sps, symbols)


def filtered_noise(gains: torch.Tensor, rng: np.random.Generator) -> torch.Tensor:
    """The bands of one white noise behind filters with these `gains`, each at unit power."""
    white = rng.standard_normal(2 * gains.shape[-1], np.float32).view(np.complex64)
    coloured = torch.from_numpy(white).to(gains.device) * gains
    return coloured * squared(coloured).sum(-1, keepdim=True).rsqrt()


def tail(margins: torch.Tensor) -> torch.Tensor:
    """How often complex noise of unit RMS passes each margin."""
    # Beyond 6 it is nothing, and its gradient would be a slow denormal number.
    return margins.clamp(max=6).erfc() / 2
