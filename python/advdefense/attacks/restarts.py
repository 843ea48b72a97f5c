"""Runs a descent from several starts, because one start can stall where another does not."""

import torch

from .descent import Descent, Loss, gradient


def best_of(descent: Descent, loss: Loss, like: torch.Tensor, starts: int = 1) -> torch.Tensor:
    """For each row of `like`, the perturbation with the highest `loss`.

    The first start is zero, and the others are random but the same in every call.
    """

    def climb(start: torch.Tensor) -> torch.Tensor:
        return descent.ascend(lambda at: gradient(loss, at), start)

    best, rng = climb(torch.zeros_like(like)), torch.Generator().manual_seed(0)
    for _ in range(starts - 1):
        found = climb(descent.random_start(like, rng))
        with torch.no_grad():
            best = torch.where((loss(found) > loss(best))[:, None], found, best)
    return best
