"""The block that plays the eavesdropper."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..intruders.model_files import load_classifier
from .classifier_sink import ClassifierSink, Judgement


class intruder_sink(ClassifierSink):
    """Names the modulation of each window of a stream, at any level.

    It publishes `label`, `probabilities` and `offset` on the port "verdict". With `live` it skips
    the windows that it has no time for, and counts them, so that a radio is never stalled.
    """

    def __init__(
        self,
        model: str | Path | None = None,
        *,
        classes: Sequence[str] | str | None = None,
        sps: int | None = None,
        truth: str | None = None,
        live: bool = False,
    ) -> None:
        classifier = load_classifier(model, classes, sps or 8)
        card = classifier.card
        if sps and sps != card.sps:
            raise ValueError(
                f"the model {classifier.name} expects {card.sps} samples per symbol, not {sps}"
            )
        super().__init__("intruder_sink", card.classes, card.window, card.sps, truth, live)
        self.classifier = classifier

    def judge(self, windows: np.ndarray) -> Judgement:
        return self.classifier.probabilities(windows), {}
