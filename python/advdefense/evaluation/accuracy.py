"""Scoring a classifier on simulated windows."""

import numpy as np
import torch

from ..intruders.classifier import Classifier
from ..intruders.confusion import Confusion
from ..phy.conditions import Conditions, transmitted_windows
from ..phy.modulations import PAPER_CLASSES

# Tests draw from a seed sequence of two words, and training from one, so they never coincide.
_TEST_STREAM = 0x7E57


def held_out_generators(seed: int = 0) -> tuple[np.random.Generator, torch.Generator]:
    """Random sources for signals and channels that no training seed reproduces."""
    rng = np.random.default_rng([seed, _TEST_STREAM])
    return rng, torch.Generator().manual_seed(int(rng.integers(1 << 62)))


def confusion_of(classifier: Classifier, heard: torch.Tensor, labels: torch.Tensor) -> Confusion:
    called = classifier.probabilities(heard).argmax(1)
    return Confusion(PAPER_CLASSES, classifier.card.classes).add(labels.numpy(), called)


def clean_confusion(
    classifier: Classifier, conditions: Conditions, per_class: int = 2048
) -> Confusion:
    """On those of our modulations that the classifier has."""
    signal_rng, channel_rng = held_out_generators()
    window = classifier.card.window
    windows, labels = transmitted_windows(conditions, per_class, signal_rng, window=window)
    known = torch.from_numpy(np.isin(np.array(PAPER_CLASSES)[labels], classifier.card.classes))
    return confusion_of(classifier, conditions.receive(windows[known], channel_rng), labels[known])


def works_when_clean(accuracy: float, classes: int) -> bool:
    """Whether a model is at least half way from chance to perfect.

    One that is not fails with no defence at all, and would flatter any defence.
    """
    return accuracy >= (1 + 1 / max(classes, 2)) / 2
