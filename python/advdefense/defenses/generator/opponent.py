"""The part of a fit's loss that is aimed at the user's classifier."""

import math
from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch.nn.functional import softplus

from ...intruders.classifier import Classifier

_AIM = 0.1  # its accuracy, with room for the error of the final measurement
_GUARD_SLACK = 0.05  # the error of a guard's first accuracy
_FIRST_WEIGHT, _LEAST_WEIGHT, _WEIGHT_RATE = 3.0, 0.05, 0.008
_FIRST_GUARD_WEIGHT, _LEAST_GUARD_WEIGHT, _GUARD_RATE = 0.1, 0.02, 0.004
_MOST_WEIGHTS, _RELEASED_WEIGHTS = (20.0, 2.0), (60.0, 0.1)  # its own, and each guard's
_EVEN_SHARE = 0.2  # of the steps take any guard, so that one that begins to gain is noticed
_SCALE = 0.6  # of these losses' gradients, over the usual one's
_ROWS = 3  # that it hears at each step, of which some may be the same signal

# From spectra, samples a symbol and a window's length, to windows as an intruder hears them.
Hearing = Callable[[torch.Tensor, int, int], torch.Tensor]


class Opponent:
    """It gets as much of the link's budget as its accuracy needs, and the surrogates keep the rest.

    Parameters:
        classifier: The user's.
        truth: The modulation that is sent.
        decoy: The class to which it is steered.
        guards: Surrogates, each with the accuracy that it should stay at. One that gains from the
            change gets more weight, and more of the steps.
        guards_decoy: The class to which those are steered.
        seed: For the choice of each step's guard.
    """

    def __init__(
        self,
        classifier: Classifier,
        truth: str,
        decoy: str,
        guards: Sequence[tuple[Classifier, float]],
        guards_decoy: str,
        seed: int,
    ) -> None:
        self.classifier, self._truth, self._decoy = classifier, truth, decoy
        self._guards, self._guards_decoy = guards, guards_decoy
        self._weight, self._guard_weights = _FIRST_WEIGHT, np.full(len(guards), _FIRST_GUARD_WEIGHT)
        self._most, self._most_for_guard = _MOST_WEIGHTS
        self._rng = np.random.default_rng(seed)

    def release_guards(self) -> None:
        """From now on they get little weight, whatever their accuracy."""
        self._most, self._most_for_guard = _RELEASED_WEIGHTS
        self._guard_weights = self._guard_weights.clip(max=self._most_for_guard)

    def loss(self, sent: torch.Tensor, hear: Hearing, usual: torch.Tensor) -> torch.Tensor:
        """Its own joined to the `usual` one, at that one's scale so that the prices still hold."""
        rows = sent.repeat(math.ceil(_ROWS / len(sent)), 1)
        own, accuracy = self._lead(self.classifier, self._decoy, rows, hear)
        change = _WEIGHT_RATE * min(accuracy / _AIM - 1, 2)
        self._weight = _adapted(self._weight, change, _LEAST_WEIGHT, self._most)
        total = usual + self._weight * own + self._guarded(rows, hear)
        return total / (1 + _SCALE * (self._weight + float(self._guard_weights.sum())))

    def _guarded(self, rows: torch.Tensor, hear: Hearing) -> torch.Tensor:
        """One guard's loss, scaled so that on average it is the weighted sum of all of theirs."""
        weights = self._guard_weights
        chances = (1 - _EVEN_SHARE) * weights / weights.sum() + _EVEN_SHARE / len(weights)
        index = self._rng.choice(len(weights), p=chances)
        guard, first_accuracy = self._guards[index]
        lead, accuracy = self._lead(guard, self._guards_decoy, rows, hear)
        rise = np.clip((accuracy - first_accuracy - _GUARD_SLACK) / _AIM, -2, 3)
        change = _GUARD_RATE * rise / chances[index]
        weights[index] = _adapted(weights[index], change, _LEAST_GUARD_WEIGHT, self._most_for_guard)
        return lead * float(weights[index] / chances[index])

    def _lead(
        self, model: Classifier, decoy: str, rows: torch.Tensor, hear: Hearing
    ) -> tuple[torch.Tensor, float]:
        """How far the truth leads the decoy, which fades once it trails, and the accuracy."""
        logits = model.logits(hear(rows, model.card.sps, model.card.window))
        truth = logits[:, model.class_index(self._truth)]
        lead = softplus(truth - logits[:, model.class_index(decoy)]).mean()
        return lead, float((truth == logits.amax(1)).float().mean())


def _adapted(weight: float, change: float, least: float, most: float) -> float:
    return float(np.clip(weight * math.exp(change), least, most))
