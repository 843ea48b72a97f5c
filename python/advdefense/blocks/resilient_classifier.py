"""The block that classifies for a legitimate receiver, under attack or not."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..resilience.mixture import Search
from ..resilience.model_files import load_resilient
from ..resilience.windows import SPS
from .classifier_sink import ClassifierSink, Judgement


class resilient_classifier(ClassifierSink):
    """Names the modulation of each window of 1,024 samples, at 8 samples per symbol and any level.

    Its messages are the intruder sink's, with `attacked` added.

    Parameters:
        model: a file from `advdefense train mixture-gan`. The default is the shipped one.
        method: how to classify. The default is the method that survives attacks best.
        classes: any two or more of our linear modulations, for the `constellation` method, which
            is then the default. Without them it chooses among BPSK, QPSK, 8PSK and QAM16.
        pool: how many windows in a row get one verdict. More withstand a stronger attacker.
        search_steps, restarts: make the GAN methods search on from their encoders' guess.
        truth: the class to score the verdicts against.
        live: skip the windows that there is no time for, and count them.
    """

    flag_names = ("attacked",)

    def __init__(
        self,
        model: str | Path | None = None,
        *,
        method: str | None = None,
        classes: Sequence[str] | str | None = None,
        pool: int = 1,
        search_steps: int = 0,
        restarts: int = 1,
        truth: str | None = None,
        live: bool = False,
    ) -> None:
        classifier = load_resilient(model, method, Search(search_steps, restarts), classes, pool)
        super().__init__(
            "resilient_classifier", classifier.classes, classifier.window, SPS, truth, live
        )
        self.classifier = classifier

    def judge(self, windows: np.ndarray) -> Judgement:
        probabilities, attacked = self.classifier.judge(windows)
        with self._lock:
            self._judged += len(attacked)
            self._attacked += int(attacked.sum())
        return probabilities, {"attacked": attacked}

    def reset(self) -> None:
        super().reset()
        with self._lock:
            self._judged = self._attacked = 0

    def attacked_share(self) -> float:
        """Of the windows that held a signal, those that looked attacked; NaN with none."""
        with self._lock:
            return self._attacked / self._judged if self._judged else float("nan")
