"""Gradient attacks on a classifier of unit-power frames, sized by their power."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import torch

from ..defenses.descent import Descent, gradient, log_odds_against

Model = Callable[[torch.Tensor], torch.Tensor]  # complex `(count, samples)` to logits

ATTACKS = ("fgsm", "pgd", "pgd-l2")
PSR_RANGE_DB = (-60.0, 10.0)
DEFAULT_PSR_DB = -7.0  # the weakest whole number that takes the shipped CNN clearly below 50%
_TRAVEL = 2.5  # radii that PGD's steps add up to: enough to cross the ball


@dataclass(frozen=True)
class Attack:
    """`psr_db` is the perturbation's power over the frame's. FGSM meets it; PGD stays within it.

    "fgsm" and "pgd" bound each I and Q value, and "pgd-l2" only the power.
    """

    method: str = "fgsm"
    psr_db: float = DEFAULT_PSR_DB
    steps: int = 20  # of PGD

    def __post_init__(self) -> None:
        if self.method not in ATTACKS:
            raise ValueError(f"unknown attack {self.method!r}; expected {', '.join(ATTACKS)}")
        low, high = PSR_RANGE_DB
        if isinstance(self.psr_db, str) or not low <= self.psr_db <= high:
            raise ValueError(f"psr_db must be a number from {low} to {high}, got {self.psr_db!r}")
        if not isinstance(self.steps, int) or self.steps < 1:
            raise ValueError(f"steps must be a whole number above 0, got {self.steps!r}")

    def perturbation(
        self, model: Model, frames: torch.Tensor, labels: torch.Tensor, targeted: bool = False
    ) -> torch.Tensor:
        """What moves `frames` away from `labels` or, if `targeted`, towards them."""

        def loss(perturbation: torch.Tensor) -> torch.Tensor:
            odds = log_odds_against(model(frames + perturbation), labels)
            return -odds if targeted else odds

        descent = self._descent(frames.shape[1])
        return descent.ascend(lambda at: gradient(loss, at), torch.zeros_like(frames))

    def _descent(self, samples: int) -> Descent:
        amplitude = 10 ** (self.psr_db / 20)
        steps = 1 if self.method == "fgsm" else self.steps
        stride = min(1.0, _TRAVEL / steps)
        if self.method == "pgd-l2":
            radius = amplitude * math.sqrt(samples)
            return Descent(radius, stride * radius, steps)
        radius = amplitude / math.sqrt(2)
        return Descent(radius, stride * radius, steps, "sign", "linf")
