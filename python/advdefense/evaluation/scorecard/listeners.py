"""The intruders that judge a defence.

A listener is four independent choices. Its `FrontEnd` takes samples to features, and its
classifier is a network, boosted trees or the nearest class mean. It has learnt from some `Traffic`,
or it is ready-made. And it listens for a time before each verdict.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial

import numpy as np
import torch
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from ...intruders.boosted import BoostedTrees, Features, symbol_features
from ...intruders.classifier import Classifier
from ...intruders.confusion import Confusion
from ...intruders.expert_features import expert_features
from ...intruders.training import train_classifier, trainable_copy
from ...optimisation import Schedule
from ...phy import channels
from ...phy.conditions import WINDOW, Conditions
from ...phy.modulations import ALL_CLASSES, PAPER_CLASSES
from ..studies.runner import Row
from .entries import STREAM, Entry, link_conditions


@dataclass(frozen=True)
class FrontEnd:
    name: str
    window: int  # samples
    features: Callable[..., np.ndarray]  # takes windows and `sps`
    examples: int  # to learn from in each stream, each through a channel of its own


CUMULANTS = FrontEnd("cumulant-trees", WINDOW, expert_features, STREAM // WINDOW)
BRIEF_SYMBOLS = FrontEnd("synchronising-1024", 1024, symbol_features, 12)
SYMBOLS = FrontEnd("synchronising", STREAM, symbol_features, 3)


class NearestMean:
    """The nearest class mean, with distance measured against the spread within the classes.

    It needs far fewer examples than trees do.
    """

    def __init__(self, features: Features, heard: np.ndarray, labels: np.ndarray) -> None:
        self._features = features
        self._means = LinearDiscriminantAnalysis(solver="lsqr", shrinkage="auto")
        self._means.fit(features(heard), labels)

    def probabilities(self, heard: np.ndarray) -> np.ndarray:
        return self._means.predict_proba(self._features(heard))


@dataclass(frozen=True)
class Traffic:
    """Noiseless streams, their indices into `conditions.classes`, and how they will be heard."""

    streams: torch.Tensor
    labels: torch.Tensor
    conditions: Conditions

    def windows(
        self, each: int, window: int, rng: torch.Generator
    ) -> tuple[torch.Tensor, torch.Tensor]:
        cuts = channels.random_windows(self.streams, each, window, rng)
        return cuts, self.labels.repeat_interleave(each)

    def at(self, snr_db: float) -> "Traffic":
        return replace(self, conditions=self.conditions.at(snr_db))


@dataclass(frozen=True)
class Listener:
    name: str
    group: str  # of the scorecard's rows
    classes: tuple[str, ...]
    window: int  # samples for each row of `probabilities`
    probabilities: Callable[[np.ndarray], np.ndarray]
    pooled: int = 1  # windows that it listens to for one verdict

    @classmethod
    def of(cls, classifier: Classifier, group: str, name: str = "") -> "Listener":
        """A network, as it is."""
        card = classifier.card
        return cls(
            name or classifier.name, group, card.classes, card.window, classifier.probabilities
        )

    @classmethod
    def fitted(
        cls,
        front_end: FrontEnd,
        learner: type[BoostedTrees] | type[NearestMean],
        traffic: Traffic,
        group: str,
        name: str = "",
    ) -> "Listener":
        """A `learner` on the features of `front_end`, fitted to `traffic`."""
        rng, conditions = torch.Generator().manual_seed(0), traffic.conditions
        windows, labels = traffic.windows(front_end.examples, front_end.window, rng)
        features = partial(front_end.features, sps=conditions.sps)
        learned = learner(features, conditions.receive(windows, rng).numpy(), labels.numpy())
        name = name or front_end.name
        return cls(name, group, conditions.classes, front_end.window, learned.probabilities)

    @classmethod
    def retrained(cls, start: Classifier, traffic: Traffic, steps: int) -> "Listener":
        """A network of one of our architectures, after that many more `steps` on `traffic`."""
        network, rng = trainable_copy(start), torch.Generator().manual_seed(0)
        outputs = torch.tensor([start.class_index(name) for name in traffic.conditions.classes])
        lessons = replace(traffic, labels=outputs[traffic.labels])
        schedule = Schedule(steps, 0, label=f"retraining {start.name}")
        with torch.enable_grad():
            pool = partial(
                lessons.windows, 32 * WINDOW // start.card.window, start.card.window, rng
            )
            train_classifier(network, pool, traffic.conditions, schedule)
        return cls.of(replace(start, network=network), "retrained")

    def listening_for(self, samples: int) -> "Listener":
        return replace(self, pooled=samples // self.window)

    def evidence(self, streams: np.ndarray) -> np.ndarray:
        """Log probabilities `(streams, windows, classes)`, the same for any listening time."""
        windows = streams[:, : streams.shape[1] // self.window * self.window]
        probabilities = self.probabilities(windows.reshape(-1, self.window))
        return np.log(probabilities + 1e-30).reshape(len(streams), -1, len(self.classes))

    def verdicts(self, evidence: np.ndarray, truths: Sequence[str]) -> np.ndarray:
        """Indices into `classes`, `(streams, verdicts)`."""
        whole = evidence[:, : evidence.shape[1] // self.pooled * self.pooled]
        sums = whole.reshape(len(whole), -1, self.pooled, len(self.classes)).sum(2)
        return np.where(self._answers(truths), sums, -np.inf).argmax(2)

    def _answers(self, truths: Sequence[str]) -> np.ndarray:
        """Our listeners are told that the signal is one of `truths`. A user's answers freely."""
        return np.isin(self.classes, truths) | (self.group == "yours")

    def score(
        self, evidence: np.ndarray, labels: np.ndarray, truths: Sequence[str] = PAPER_CLASSES
    ) -> Row:
        """Accuracy on the classes that it has. `labels` are the streams' indices into `truths`."""
        known = np.isin(np.array(truths)[labels], self.classes)
        called = self.verdicts(evidence[known], truths)
        confusion = Confusion(truths, self.classes).add(
            labels[known].repeat(called.shape[1]), called.ravel()
        )
        return {
            "intruder": self.name,
            "group": self.group,
            "window": self.window,
            "samples": self.window * self.pooled,
            "accuracy": confusion.accuracy,
            "relabelled": confusion.relabelled_accuracy,
            "verdicts": confusion.total,
            "classes": len(set(truths) & set(self.classes)),
            "outputs": int(self._answers(truths).sum()),
        }


@lru_cache
def fitted_on_clean(sps: int, streams: int) -> tuple[Listener, ...]:
    """The intruders on features, fitted on clean traffic that nothing else uses."""
    conditions, rng = link_conditions(sps, ALL_CLASSES), np.random.default_rng(0xF17)
    traffic = Traffic(*Entry("none").traffic(conditions, streams, rng), conditions)
    return (
        Listener.fitted(CUMULANTS, BoostedTrees, traffic, "unseen"),
        Listener.fitted(BRIEF_SYMBOLS, BoostedTrees, traffic, "patient"),
        Listener.fitted(SYMBOLS, BoostedTrees, traffic, "patient"),
    )


def synchronising_adapted(traffic: Traffic) -> list[Listener]:
    """Those that synchronise, and have heard `traffic` at the SNR at which they will listen."""
    # More examples of a scarce stream still show the learner what noise does to the features.
    repeats = max(1, 8 * len(traffic.conditions.classes) // len(traffic.streams))
    return [
        Listener.fitted(
            replace(front_end, examples=repeats * front_end.examples),
            NearestMean,
            traffic,
            "retrained",
            f"{front_end.name}, adapted",
        )
        for front_end in (BRIEF_SYMBOLS, SYMBOLS)
    ]
