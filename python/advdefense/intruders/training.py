"""Training a classifier on a fresh stream of simulated windows."""

from collections.abc import Callable, Iterator

import numpy as np
import torch
from torch import nn

from ..optimisation import Schedule, optimise
from ..phy.conditions import Conditions, transmitted_windows
from .classifier import network_input

BATCH = 128
_POOL_PER_CLASS = 4096

# Gives noiseless complex windows and their labels.
Pool = Callable[[], tuple[torch.Tensor, torch.Tensor]]


def simulated_pool(conditions: Conditions, seed: int, steps: int) -> Pool:
    rng = np.random.default_rng(seed)
    return lambda: transmitted_windows(conditions, min(_POOL_PER_CLASS, steps * BATCH // 8), rng)


def train_classifier(
    network: nn.Module, pool: Pool, conditions: Conditions, schedule: Schedule
) -> None:
    """Fit `network` in place. Every use of a window draws a new channel for it."""
    rng = torch.Generator().manual_seed(schedule.seed)
    device = next(network.parameters()).device

    def losses() -> Iterator[torch.Tensor]:
        while True:
            windows, labels = pool()
            # Two passes for each pool halve the time spent on simulation.
            order = torch.cat([torch.randperm(len(windows), generator=rng) for _ in range(2)])
            for rows in order.split(BATCH):
                heard = conditions.receive(windows[rows], rng).to(device)
                logits = network(network_input(heard))
                yield nn.functional.cross_entropy(logits, labels[rows].to(device))

    optimise(network, losses(), schedule)
