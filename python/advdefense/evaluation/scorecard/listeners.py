"""The intruders that judge a defence, behind one interface."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np
import torch

from ...intruders.architectures import build_network
from ...intruders.boosted import BoostedTrees, symbol_features
from ...intruders.card import Card
from ...intruders.classifier import Classifier
from ...intruders.confusion import Confusion
from ...intruders.expert_features import expert_features
from ...intruders.training import train_classifier
from ...optimisation import Schedule
from ...phy import channels
from ...phy.conditions import WINDOW, Conditions
from ...phy.modulations import PAPER_CLASSES
from ..studies.runner import Row
from .entries import STREAM, Entry, link_conditions


@dataclass(frozen=True)
class Listener:
    name: str
    group: str
    classes: tuple[str, ...]
    window: int  # samples for each verdict
    probabilities: Callable[[np.ndarray], np.ndarray]

    @classmethod
    def of(cls, classifier: Classifier, group: str, name: str = "") -> "Listener":
        card = classifier.card
        return cls(
            name or classifier.name, group, card.classes, card.window, classifier.probabilities
        )

    def evidence(self, streams: np.ndarray) -> np.ndarray:
        """Log probabilities `(streams, windows, classes)` of each stream's windows in turn."""
        windows = streams[:, : streams.shape[1] // self.window * self.window]
        probabilities = self.probabilities(windows.reshape(-1, self.window))
        return np.log(probabilities + 1e-12).reshape(len(streams), -1, len(self.classes))

    def score(
        self, evidence: np.ndarray, labels: np.ndarray, truths: Sequence[str] = PAPER_CLASSES
    ) -> Row:
        """Accuracy on the classes that it has. `labels` are the streams' indices into `truths`."""
        known = np.isin(np.array(truths)[labels], self.classes)
        called = evidence[known].argmax(2)
        confusion = Confusion(truths, self.classes).add(
            labels[known].repeat(called.shape[1]), called.ravel()
        )
        return {
            "intruder": self.name,
            "group": self.group,
            "accuracy": confusion.accuracy,
            "relabelled": confusion.relabelled_accuracy,
            "verdicts": confusion.total,
            "classes": len(set(truths) & set(self.classes)),
        }


def cumulant_trees(
    streams: torch.Tensor, labels: torch.Tensor, classes: Sequence[str], conditions: Conditions
) -> Listener:
    rng = torch.Generator().manual_seed(0)
    per_stream = STREAM // WINDOW
    heard = conditions.receive(channels.random_windows(streams, per_stream, WINDOW, rng), rng)
    features = partial(expert_features, sps=conditions.sps)
    trees = BoostedTrees(features, heard.numpy(), labels.repeat_interleave(per_stream).numpy())
    return Listener("cumulant-trees", "unseen", tuple(classes), WINDOW, trees.probabilities)


def synchronising(
    streams: torch.Tensor, labels: torch.Tensor, classes: Sequence[str], conditions: Conditions
) -> Listener:
    """Looks at all the symbols of a stream."""
    rng = torch.Generator().manual_seed(0)
    heard = conditions.receive(streams.repeat(3, 1), rng).numpy()
    trees = BoostedTrees(
        partial(symbol_features, sps=conditions.sps), heard, labels.repeat(3).numpy()
    )
    return Listener("synchronising", "patient", tuple(classes), STREAM, trees.probabilities)


@lru_cache
def fitted_on_clean(sps: int, streams: int) -> tuple[Listener, Listener]:
    """The two intruders on features, fitted on clean traffic that nothing else uses."""
    conditions = link_conditions(sps)
    traffic = Entry("none").traffic(conditions, streams, np.random.default_rng(0xF17))
    return cumulant_trees(*traffic, PAPER_CLASSES, conditions), synchronising(
        *traffic, PAPER_CLASSES, conditions
    )


def retrain(
    start: Classifier,
    streams: torch.Tensor,
    labels: torch.Tensor,
    conditions: Conditions,
    steps: int,
    classes: Sequence[str] = PAPER_CLASSES,
) -> Classifier:
    """A shipped model after more training on these streams, whose labels index `classes`."""
    words = start.card.command.split()
    network = build_network(
        words[words.index("--architecture") + 1], len(PAPER_CLASSES), conditions.sps
    )
    network.load_state_dict(start.network.state_dict())
    rng = torch.Generator().manual_seed(0)
    targets = torch.tensor([PAPER_CLASSES.index(name) for name in classes])[labels]

    def pool() -> tuple[torch.Tensor, torch.Tensor]:
        return channels.random_windows(streams, 32, WINDOW, rng), targets.repeat_interleave(32)

    train_classifier(
        network, pool, conditions, Schedule(steps, 0, label=f"retraining {start.name}")
    )
    return Classifier(start.name, network, Card(PAPER_CLASSES, sps=conditions.sps))
