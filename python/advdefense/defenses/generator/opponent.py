"""The part of a fit's loss that is aimed at the user's classifier."""

import math
from collections.abc import Callable, Sequence
from itertools import cycle

import numpy as np
import torch
from torch.nn.functional import softplus

from ...intruders.classifier import Classifier

_AIM = 0.1  # its accuracy, with room for the error of the final measurement
_FIRST_WEIGHT, _WEIGHTS, _WEIGHT_RATE = 1.0, (0.05, 12.0), 0.008
_GUARD_WEIGHTS = (0.8, 5.0)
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
        guards: The surrogates that are nearest to seeing through, which would be the first to gain
            from the change, each with the accuracy that it should stay at.
        guards_decoy: The class to which those are steered.
    """

    def __init__(
        self,
        classifier: Classifier,
        truth: str,
        decoy: str,
        guards: Sequence[tuple[Classifier, float]],
        guards_decoy: str,
    ) -> None:
        self.classifier, self._truth, self._decoy = classifier, truth, decoy
        self._guards, self._guards_decoy = cycle(guards), guards_decoy
        self._weight, self._guard_weight = _FIRST_WEIGHT, _GUARD_WEIGHTS[0]
        self._guard_weights = _GUARD_WEIGHTS

    def release_guards(self) -> None:
        """From now on they get their least weight, whatever their accuracy."""
        self._guard_weight, self._guard_weights = _GUARD_WEIGHTS[0], (_GUARD_WEIGHTS[0],) * 2

    def loss(self, sent: torch.Tensor, hear: Hearing, usual: torch.Tensor) -> torch.Tensor:
        """Its own joined to the `usual` one, at that one's scale so that the prices still hold."""
        rows = sent.repeat(math.ceil(_ROWS / len(sent)), 1)
        own, accuracy = self._lead(self.classifier, self._decoy, rows, hear)
        guard, first_accuracy = next(self._guards)
        guarded, guard_accuracy = self._lead(guard, self._guards_decoy, rows, hear)
        self._weight = _adapted(self._weight, min(accuracy / _AIM - 1, 2), _WEIGHTS)
        rise = (guard_accuracy - first_accuracy) / _AIM
        self._guard_weight = _adapted(self._guard_weight, rise, self._guard_weights)
        total = usual + self._weight * own + self._guard_weight * guarded
        return total / (1 + _SCALE * (self._weight + self._guard_weight))

    def _lead(
        self, model: Classifier, decoy: str, rows: torch.Tensor, hear: Hearing
    ) -> tuple[torch.Tensor, float]:
        """How far the truth leads the decoy, which fades once it trails, and the accuracy."""
        logits = model.logits(hear(rows, model.card.sps, model.card.window))
        truth = logits[:, model.class_index(self._truth)]
        lead = softplus(truth - logits[:, model.class_index(decoy)]).mean()
        return lead, float((truth == logits.amax(1)).float().mean())


def _adapted(weight: float, excess: float, limits: tuple[float, float]) -> float:
    return float(np.clip(weight * math.exp(_WEIGHT_RATE * excess), *limits))
