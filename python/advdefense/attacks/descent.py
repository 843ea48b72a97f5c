"""Projected gradient ascent on rows of complex samples: the one loop behind every attack."""

from collections.abc import Callable
from dataclasses import dataclass

import torch

Direction = Callable[[torch.Tensor], torch.Tensor]  # perturbation to ascent direction
Loss = Callable[[torch.Tensor], torch.Tensor]  # perturbation to what the attack raises


def unit_norm(rows: torch.Tensor) -> torch.Tensor:
    """Each row at L2 norm 1; a row of zeros stays zero. Safe at any magnitude."""
    rows = rows / rows.abs().amax(1, keepdim=True).clamp_min(1e-37)
    return rows / torch.linalg.vector_norm(rows, dim=1, keepdim=True).clamp_min(1.0)


def gradient(loss: Loss, at: torch.Tensor) -> torch.Tensor:
    """The gradient of the summed `loss`, whatever the calling thread's grad mode."""
    with torch.enable_grad():
        at = at.detach().requires_grad_()
        return torch.autograd.grad(loss(at).sum(), at)[0]


@dataclass(frozen=True)
class Descent:
    """The optimiser. Its sizes apply to each row.

    Parameters:
        radius: The bound on the perturbation.
        step_size: The length of each step.
        steps: How many it takes.
        step_rule: "gradient" follows the normalised gradient, and "sign" its signs.
        norm: "l2" bounds the perturbation's energy, and "linf" each I and Q value.
        momentum: The share of the last direction that each step keeps (Dong et al.).
        last_step: The last step's length over the first's. Those between shrink evenly.
    """

    radius: float
    step_size: float
    steps: int = 20
    step_rule: str = "gradient"
    norm: str = "l2"
    momentum: float = 0.0
    last_step: float = 1.0

    def __post_init__(self) -> None:
        if self.step_rule not in ("gradient", "sign"):
            raise ValueError(f'step_rule must be "gradient" or "sign", got {self.step_rule!r}')
        if self.norm not in ("l2", "linf"):
            raise ValueError(f'norm must be "l2" or "linf", got {self.norm!r}')
        if not isinstance(self.steps, int) or self.steps < 1:
            raise ValueError(f"steps must be a whole number above 0, got {self.steps!r}")

    def ascend(
        self, direction: Direction, start: torch.Tensor, restrict: Direction | None = None
    ) -> torch.Tensor:
        """The perturbation reached from `start`. `restrict` projects onto an allowed subspace."""
        restrict = restrict or (lambda rows: rows)
        perturbation, heading = start, torch.zeros_like(start)
        for share in torch.linspace(1, self.last_step, self.steps).tolist():
            step = restrict(direction(perturbation))
            if self.momentum:
                step = heading = self.momentum * heading + unit_norm(step)
            if self.step_rule == "sign":
                step = restrict(torch.complex(step.real.sign(), step.imag.sign()))
            else:
                step = unit_norm(step)
            perturbation = self.project(perturbation + share * self.step_size * step)
        return perturbation

    def maximise(self, loss: Loss, like: torch.Tensor) -> torch.Tensor:
        """Follow the gradient of `loss` from a perturbation of zero, in the shape of `like`."""
        return self.ascend(lambda at: gradient(loss, at), torch.zeros_like(like))

    def project(self, rows: torch.Tensor) -> torch.Tensor:
        """The nearest perturbation within the bound."""
        if self.norm == "linf":
            return torch.view_as_complex(torch.view_as_real(rows).clamp(-self.radius, self.radius))
        norms = torch.linalg.vector_norm(rows, dim=1, keepdim=True)
        return rows * (self.radius / norms.clamp_min(self.radius))
