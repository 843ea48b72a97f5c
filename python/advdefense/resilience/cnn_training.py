"""Training the victim, the attacker's substitute, and the adversarially trained CNN."""

import copy
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import torch
from torch.nn.functional import cross_entropy

from ..optimisation import Schedule, optimise
from ..phy.channels import add_noise
from .attacks import DEFAULT_PSR_DB, Attack
from .cnn import BlockCnn, substitute_cnn, victim_cnn
from .frames import CLASSES, PAPER_LINK, Batch, Link, unit_power

# Frames of each class in a batch. Telling QPSK from 8PSK is what takes long to learn.
_SHARES = {"BPSK": 3, "QPSK": 12, "8PSK": 12, "QAM16": 5}
_BATCHES_PER_DRAW = 4
_RAMP = 0.2  # the part of training over which the frequency offset grows to its full range
_HARDENING_PSR_DB = (DEFAULT_PSR_DB - 12, DEFAULT_PSR_DB)
_START_BELOW_DB = 5.0  # the random start's power, under the attack's
_CLEAN_EVERY = 3  # frames of an attacked batch


def _lessons(link: Link, steps: int, ramp: float, rng: np.random.Generator) -> Iterator[Batch]:
    """Batches whose frequency offset starts at zero, where the constellations are easy to see."""
    most = max(_SHARES.values())
    kept = (torch.arange(most)[:, None] < torch.tensor([_SHARES[n] for n in CLASSES])).flatten()
    for step in range(0, steps, _BATCHES_PER_DRAW):
        offset = link.max_frequency_offset * min(1, (step + 1) / (ramp * steps + 1))
        lesson = replace(link, max_frequency_offset=offset)
        frames, labels = lesson.draw(most * _BATCHES_PER_DRAW, rng)
        for rows, truths in zip(frames.split(len(kept)), labels.split(len(kept)), strict=True):
            yield rows[kept], truths[kept]


def train_victim(schedule: Schedule) -> BlockCnn:
    network = victim_cnn()
    lessons = _lessons(PAPER_LINK, schedule.steps, _RAMP, np.random.default_rng(schedule.seed))
    optimise(network, (cross_entropy(network(x), labels) for x, labels in lessons), schedule)
    return network


def train_substitute(
    oracle: Callable[[torch.Tensor], torch.Tensor], schedule: Schedule
) -> BlockCnn:
    """Learn from the class indices that `oracle` answers for frames, and from nothing else."""
    network = substitute_cnn()
    lessons = _lessons(PAPER_LINK, schedule.steps, _RAMP, np.random.default_rng(schedule.seed))
    optimise(network, (cross_entropy(network(x), oracle(x)) for x, _ in lessons), schedule)
    return network


def harden(victim: BlockCnn, schedule: Schedule) -> BlockCnn:
    """Go on training a copy of `victim` on frames that are attacked as it learns.

    One step from a random start does the work of PGD at a fraction of its cost (Wong, Rice and
    Kolter). Batches differ in strength, and some frames of each stay clean.
    """
    network, rng = copy.deepcopy(victim).requires_grad_(), np.random.default_rng(schedule.seed)
    noise_rng = torch.Generator().manual_seed(schedule.seed)

    def losses() -> Iterator[torch.Tensor]:
        for frames, labels in _lessons(PAPER_LINK, schedule.steps, 0, rng):
            psr_db = rng.uniform(*_HARDENING_PSR_DB)
            start = add_noise(frames, _START_BELOW_DB - psr_db, noise_rng)
            attacked = frames + Attack("fgsm", psr_db).perturbation(network.eval(), start, labels)
            attacked[::_CLEAN_EVERY] = frames[::_CLEAN_EVERY]
            yield cross_entropy(network.train()(unit_power(attacked)), labels)

    optimise(network, losses(), schedule)
    return network
