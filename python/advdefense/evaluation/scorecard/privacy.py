"""How well each intruder reads one defence's traffic."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ...intruders.model_files import load_classifier, load_models
from ...pretrained import DEFAULT_INTRUDERS, SURROGATES, UNSEEN, VALIDATION, intruder_path
from ...resilience.model_files import load_resilient
from ..accuracy import held_out_generators
from ..studies.runner import Row, Run
from .entries import STREAM, Entry, link_conditions
from .listeners import Listener, Traffic, fitted_on_clean

HEADLINE_SNR_DB = 20
_GROUPS = {"surrogate": SURROGATES, "tuning": VALIDATION, "unseen": UNSEEN}
_POOLED = ("polar-lstm", "resnet-sps4")  # the best unseen network at each sampling


@dataclass(frozen=True)
class PrivacyPoint:
    entry: Entry
    sps: int
    snrs_db: tuple[float, ...]
    streams: int  # for each modulation
    retraining_steps: int  # 0 leaves that intruder out
    user_models: tuple[Path, ...] = ()
    classes: str | None = None  # of the user's models that have no card

    def models(self) -> list[Path]:
        shipped = [intruder_path(name) for names in _GROUPS.values() for name in names]
        return [*shipped, *self.entry.files(), *self.user_models]

    def measure(self, run: Run) -> list[Row]:
        conditions = link_conditions(self.sps)
        # The same seed for every defence, so that all of them protect the same signals.
        signal_rng, channel_rng = held_out_generators(run.seed)
        streams, labels = self.entry.traffic(conditions, self.streams, signal_rng)
        listeners = self._listeners(run)
        rows = []
        for snr_db in self.snrs_db:
            heard = conditions.at(snr_db).receive(streams, channel_rng).numpy()
            for listener in listeners:
                evidence = listener.evidence(heard)
                scores = [listener.score(evidence, labels.numpy())]
                if listener.group == "unseen" and listener.name in _POOLED:
                    pooled = replace(listener, name=f"{listener.name}, 64 windows", group="patient")
                    scores.append(pooled.listening_for(STREAM).score(evidence, labels.numpy()))
                common = {
                    "kind": "privacy",
                    "defense": self.entry.name,
                    "sps": self.sps,
                    "snr_db": snr_db,
                }
                rows += [common | score for score in scores]
        return rows

    def _listeners(self, run: Run) -> list[Listener]:
        models = [
            (load_classifier(name), group) for group, names in _GROUPS.items() for name in names
        ]
        models += [(model, "yours") for model in load_models(self.user_models, self.classes)]
        listeners = [
            Listener.of(model, group) for model, group in models if model.card.sps == self.sps
        ]
        if self.sps not in DEFAULT_INTRUDERS:
            return listeners
        listeners += fitted_on_clean(self.sps, 6 if run.quick else 96)
        if self.sps == 8:
            ours = load_resilient()
            listeners.append(
                Listener(
                    "resilient", "resilient", tuple(ours.classes), ours.window, ours.probabilities
                )
            )
        if self.retraining_steps:
            conditions, rng = link_conditions(self.sps), np.random.default_rng(run.seed_for(self))
            sent = self.entry.traffic(conditions, self.streams * (1 + self.entry.is_fast), rng)
            start, traffic = load_classifier(sps=self.sps), Traffic(*sent, conditions)
            adapted = Listener.retrained(start, traffic, self.retraining_steps)
            listeners.append(replace(adapted, name="retrained"))
        return listeners


def check_user_models(paths: tuple[Path, ...], classes: str | None) -> set[int]:
    """Refuse what cannot be scored, and return the samples per symbol that they expect."""
    models = load_models(paths, classes)
    for model in models:
        if model.card.window > STREAM or not model.shared_classes():
            raise ValueError(
                f"expected {model.name} to have a window of at most {STREAM} samples, "
                "and a class that is one of our eight modulations"
            )
    return {model.card.sps for model in models}
