"""How large the perturbation is."""

import math
from dataclasses import dataclass

EPSILON_BLOCK = 128  # samples; epsilon is a norm over this many at unit power
PAPER_EPSILON = 3.0
# Past these a perturbation is larger than the signal, or too small to be called a defence.
_LIMITS = {"strength": (0.1, 2.0), "spr_db": (0.0, 40.0), "epsilon": (0.1, 11.4)}


@dataclass(frozen=True)
class Budget:
    """At most one of a multiple of the method's default, an SPR in dB, or the paper's epsilon."""

    strength: float | None = None
    spr_db: float | None = None
    epsilon: float | None = None

    def __post_init__(self) -> None:
        given = {name: value for name, value in vars(self).items() if value is not None}
        if len(given) > 1:
            raise ValueError(f"give the budget one way, not as {' and '.join(given)}")
        for name, value in given.items():
            low, high = _LIMITS[name]
            if isinstance(value, str) or not low <= value <= high:
                raise ValueError(f"{name} must be a number from {low} to {high}, got {value!r}")

    def amplitude(self, default: float = PAPER_EPSILON / math.sqrt(EPSILON_BLOCK)) -> float:
        """The perturbation's RMS over the signal's, given the method's `default`."""
        if self.epsilon is not None:
            return self.epsilon / math.sqrt(EPSILON_BLOCK)
        if self.spr_db is not None:
            return 10 ** (-self.spr_db / 20)
        return default * (self.strength or 1.0)
