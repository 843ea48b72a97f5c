"""Turns a classifier's verdicts into annotations."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from .metadata import MODEL_LABELLED, Annotation

_MOST_WINDOWS = 64  # in one vote, so that a change of modulation within a burst shows


class VerdictRuns:
    """Each run of windows with a signal gets its commonest label. The last label means idle."""

    def __init__(self, labels: Sequence[str], window: int, annotations: list[Annotation]) -> None:
        self._labels, self._window, self._annotations = labels, window, annotations
        self._votes: Counter[int] = Counter()
        self._start = self._end = 0

    def add(self, offsets: np.ndarray, labels: np.ndarray) -> None:
        active = labels < len(self._labels) - 1
        for offset, label in zip(offsets[active].tolist(), labels[active].tolist(), strict=True):
            if offset != self._end or self._votes.total() == _MOST_WINDOWS:
                self.close()
                self._start = offset
            self._votes[label] += 1
            self._end = offset + self._window

    def close(self) -> None:
        if not self._votes:
            return
        start, label = self._start, self._labels[self._votes.most_common(1)[0][0]]
        self._votes.clear()
        if self._annotations:
            last = self._annotations[-1]
            if (last.start + last.count, last.label, last.fields) == (start, label, MODEL_LABELLED):
                start = self._annotations.pop().start
        self._annotations.append(Annotation(start, self._end - start, label, None, MODEL_LABELLED))
