"""Sums up the signals of a stream of any length in bounded memory."""

import math
from bisect import bisect_right
from collections import defaultdict
from dataclasses import replace

import numpy as np
from scipy.special import softmax

from ..intruders.card import Card
from ..intruders.labels import NO_SIGNAL, UNKNOWN, label_of
from .evidence import TONE, Evidence
from .results import Classification, Signal

MOST_SIGNALS = 1000
MOST_PICTURES = 8


class Tally:
    """Keeps the totals of all signals, and the strongest of them in full.

    Parameters:
        card: The model's.
    """

    def __init__(self, card: Card) -> None:
        self._card, self._classes = card, tuple(map(label_of, card.classes))
        self._counts = dict.fromkeys((*self._classes, UNKNOWN), 0)
        self._labels: dict[str, float] = defaultdict(float)  # energy
        self._heard: dict[tuple[str, str], float] = defaultdict(float)  # by label and listener
        self._pooled: dict[str, tuple[np.ndarray, int]] = {}  # log probabilities, and windows
        self._kept: list[tuple[float, Signal]] = []
        self._count = self._unwindowed = 0  # the samples of signals that the model did not hear

    def copy(self) -> "Tally":
        twin = Tally(self._card)
        vars(twin).update(
            {name: getattr(x, "copy", lambda x=x: x)() for name, x in vars(self).items()}
        )
        return twin

    def add(self, signal: Signal, evidence: Evidence) -> None:
        self._count += 1
        # A spur is the answer only if there is nothing else.
        energy = evidence.energy * (1e-12 if evidence.flaw == TONE else 1)
        self._labels[signal.label] += energy
        self._heard[signal.label, signal.listener] += energy
        if evidence.log_probabilities is not None:
            total, windows = self._pooled.get(signal.label, (np.zeros(len(self._classes)), 0))
            windows += evidence.judged
            self._pooled[signal.label] = total + evidence.log_probabilities, windows
        if evidence.votes is None:
            self._unwindowed += signal.samples
        elif signal.label == UNKNOWN:
            self._counts[UNKNOWN] += round(evidence.votes.sum())
        else:
            for name, votes in zip(
                self._classes, np.diff(evidence.votes.cumsum().round(), prepend=0), strict=True
            ):
                self._counts[name] += int(votes)
        place = bisect_right(self._kept, -energy, key=lambda entry: -entry[0])
        self._kept.insert(place, (energy, signal))
        if (index := max(place, MOST_PICTURES)) < len(self._kept):
            energy, weaker = self._kept[index]
            self._kept[index] = energy, replace(weaker, symbols=np.empty(0, np.complex64))
        del self._kept[MOST_SIGNALS:]

    def strongest(self) -> Signal | None:
        return self._kept[0][1] if self._kept else None

    def result(self, idle: int, window: float) -> Classification:
        """`idle` samples held no signal, and one of the model's windows lasts `window` samples."""
        unknown = self._counts[UNKNOWN] + math.ceil(self._unwindowed / window)
        label = max(self._labels, key=self._labels.__getitem__, default=NO_SIGNAL)
        heard = {listener: x for (owner, listener), x in self._heard.items() if owner == label}
        total, windows = self._pooled.get(label, (np.zeros(len(self._classes)), 0))
        return Classification(
            label,
            max(heard, key=heard.__getitem__, default=NO_SIGNAL),
            softmax(total / windows) if windows else total,
            self._classes,
            [signal for _, signal in self._kept],
            self._count,
            self._counts | {UNKNOWN: unknown, NO_SIGNAL: round(idle / window)},
        )
