"""How far a signal's moments lie from the decoy's, each on its own."""

from dataclasses import replace

import numpy as np
import torch
from torch import nn

from ...intruders.architectures import MomentsAtTwoBandwidths
from ...intruders.classifier import network_input
from ...phy.conditions import WINDOW, Conditions, transmitted_windows

_REFERENCE_WINDOWS = 1024


class Likeness(nn.Module):
    """A network is misled if one moment is overdone to make up for another. Trees are not.

    Parameters:
        decoy: The modulation to resemble.
        conditions: How the windows are heard.
        seed: For the decoy's clean windows.
    """

    mean: torch.Tensor
    spread: torch.Tensor

    def __init__(self, decoy: str, conditions: Conditions, seed: int) -> None:
        super().__init__()
        self.moments = MomentsAtTwoBandwidths(conditions.sps, WINDOW)
        conditions = replace(conditions, classes=(decoy,))
        sent, _ = transmitted_windows(conditions, _REFERENCE_WINDOWS, np.random.default_rng(seed))
        heard = conditions.receive(sent, torch.Generator().manual_seed(seed))
        spread, mean = torch.std_mean(self.moments(network_input(heard)), 0)
        self.register_buffer("mean", mean, persistent=False)
        self.register_buffer("spread", spread, persistent=False)

    def forward(self, heard: torch.Tensor) -> torch.Tensor:
        """The loss for complex `(rows, windows, WINDOW)`."""
        moments = self.moments(network_input(heard.flatten(0, 1))).unflatten(0, heard.shape[:2])
        distances = (moments.mean(1) - self.mean) / self.spread
        # The log keeps a moment that the link cannot spare from taking the whole budget.
        return distances.square().log1p().mean()
