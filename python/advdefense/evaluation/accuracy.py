"""Scoring a classifier on simulated windows."""

from dataclasses import replace

import numpy as np
import torch

from ..intruders.classifier import Classifier
from ..intruders.confusion import Confusion
from ..phy.conditions import Conditions, transmitted_windows

# Tests draw from a seed sequence of two words, and training from one, so they never coincide.
_TEST_STREAM = 0x7E57


def held_out_generators(seed: int = 0) -> tuple[np.random.Generator, torch.Generator]:
    """Random sources for signals and channels that no training seed reproduces."""
    rng = np.random.default_rng([seed, _TEST_STREAM])
    return rng, torch.Generator().manual_seed(int(rng.integers(1 << 62)))


def clean_confusion(
    classifier: Classifier, conditions: Conditions, per_class: int = 2048
) -> Confusion:
    """On those of the conditions' classes that the classifier has."""
    signal_rng, channel_rng = held_out_generators()
    card = classifier.card
    sent = replace(conditions, classes=tuple(c for c in conditions.classes if c in card.classes))
    windows, labels = transmitted_windows(sent, per_class, signal_rng, window=card.window)
    called = classifier.probabilities(sent.receive(windows, channel_rng)).argmax(1)
    return Confusion(sent.classes, card.classes).add(labels.numpy(), called)
