"""Training a classifier on a fresh stream of simulated windows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import nn

from ..optimisation import Schedule, optimise
from ..phy.conditions import WINDOW, Conditions, transmitted_windows
from ..phy.modulations import PAPER_CLASSES
from .architectures import build_network
from .classifier import Classifier, network_input

BATCH = 128
_POOL_SAMPLES = 4096 * WINDOW  # for each class

# Gives noiseless complex windows and their labels.
Pool = Callable[[], tuple[torch.Tensor, torch.Tensor]]


def simulated_windows(
    conditions: Conditions,
    classes: Sequence[str],
    per_class: int,
    rng: np.random.Generator,
    window: int,
) -> tuple[torch.Tensor, torch.Tensor]:
    """Noiseless complex windows of these modulations, and their indices into `classes`."""
    sent = replace(conditions, classes=tuple(classes))
    return transmitted_windows(sent, per_class, rng, window=window)


def simulated_pool(
    conditions: Conditions,
    seed: int,
    steps: int,
    classes: Sequence[str] = PAPER_CLASSES,
    window: int = WINDOW,
) -> Pool:
    """Fresh windows of `classes` at each call, and no more than `steps` of training can use."""
    rng = np.random.default_rng(seed)
    per_class = max(1, min(_POOL_SAMPLES // window, steps * BATCH // len(classes)))
    return lambda: simulated_windows(conditions, classes, per_class, rng, window)


def trainable_copy(classifier: Classifier) -> nn.Module:
    """A new network with the weights of a shipped model, or of one from `train intruder`."""
    card = classifier.card
    if not card.architecture:
        raise ValueError(f"the model {classifier.name} has no architecture of ours to rebuild")
    network = build_network(card.architecture, len(card.classes), card.sps, card.window)
    network.load_state_dict(classifier.network.state_dict())
    return network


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
