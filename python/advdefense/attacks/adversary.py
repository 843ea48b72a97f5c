"""An attacker who hears a stream exactly as the receiver does, and adds to it."""

from dataclasses import dataclass

import numpy as np
import torch

from ..phy.modulations import canonical_name
from .attack import Attack
from .criteria import Model


@dataclass(frozen=True)
class Adversary:
    """Steers each window to `target` or, with none, away from the class that `model` sees."""

    model: Model
    classes: tuple[str, ...]
    window: int  # samples
    attack: Attack
    target: str | None = None

    def __post_init__(self) -> None:
        target = canonical_name(str(self.target)) if self.target else None
        if target and target not in self.classes:
            raise ValueError(f"the target {self.target!r} is not among {', '.join(self.classes)}")
        object.__setattr__(self, "target", target)

    def interfere(self, samples: np.ndarray) -> np.ndarray:
        """`samples` under attack. Exact zeros are silence, and stay so."""
        if not np.isfinite(samples).all():
            raise ValueError("the input holds a sample that is not finite")
        # Double precision, because the square of a float32 level may not fit a float32.
        padded = np.pad(samples.astype(np.complex128), (0, -len(samples) % self.window))
        rows = padded.reshape(-1, self.window)
        active = rows.any(1)
        if active.any():
            heard = rows[active]
            sounding = heard != 0
            level = np.sqrt((np.abs(heard) ** 2).mean(1, keepdims=True, where=sounding))
            added = self._perturbation(heard / level) * sounding
            # The budget is a whole window's, and a part of one gets only its share.
            allowed = 10 ** (self.attack.psr_db / 10) * sounding.sum(1, keepdims=True)
            spent = (np.abs(added) ** 2).sum(1, keepdims=True)
            rows[active] += added * level * np.sqrt(allowed / np.maximum(spent, allowed))
        return rows.ravel()[: len(samples)].astype(np.complex64)

    def _perturbation(self, rows: np.ndarray) -> np.ndarray:
        windows = torch.from_numpy(rows.astype(np.complex64))
        if self.target:
            labels = torch.full((len(windows),), self.classes.index(self.target))
        else:
            with torch.no_grad():
                labels = self.model(windows).argmax(1)
        added = self.attack.perturbation(self.model, windows, labels, bool(self.target))
        # An untouched stream must not pass for a test. A scrap beside silence may show no gradient.
        if ((windows != 0).all(1) & ~(added.abs().amax(1) > 0)).any():
            raise RuntimeError("no attack was found: the model's gradient is zero or not finite")
        return added.nan_to_num().numpy()
