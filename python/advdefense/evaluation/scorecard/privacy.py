"""How well each intruder reads one defence's traffic."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
import torch

from ...intruders.model_files import load_classifier, load_models
from ...phy.modulations import PAPER_CLASSES
from ...pretrained import DEFAULT_INTRUDERS, SURROGATES, UNSEEN, VALIDATION, intruder_path
from ...resilience.model_files import load_resilient
from ..accuracy import held_out_generators
from ..studies.runner import Row, Run
from .entries import STREAM, Entry, PerturbationMeter, link_conditions
from .listeners import Listener, Traffic, fitted_on_clean, synchronising_adapted

HEADLINE_SNR_DB = 20
LISTENING_TIMES = (128, 256, 512, 1024, 2048, 4096, STREAM)  # samples for one verdict
_GROUPS = {"surrogate": SURROGATES, "tuning": VALIDATION, "unseen": UNSEEN}
_SIDE_STREAMS = 6  # for each modulation, at the SNRs that only draw a curve


@dataclass(frozen=True)
class PrivacyPoint:
    """One defence's traffic, made once and heard by every listener.

    Parameters:
        entry: The defence.
        sps: Samples per symbol.
        sent: The modulations, of which the paper's eight come first.
        snrs_db: The SNRs to measure beside the headline's, on the paper's eight.
        streams: For each modulation.
        retraining_steps: Those of the retrained network; 0 leaves it out.
        user_models, classes: The user's intruders, and the classes of those that have no card.
    """

    entry: Entry
    sps: int
    sent: tuple[str, ...]
    snrs_db: tuple[float, ...]
    streams: int
    retraining_steps: int
    user_models: tuple[Path, ...] = ()
    classes: str | None = None

    def models(self) -> list[Path]:
        shipped = [intruder_path(name) for names in _GROUPS.values() for name in names]
        return [*shipped, *self.entry.files(), *self.user_models]

    def measure(self, run: Run) -> list[Row]:
        conditions = link_conditions(self.sps, self.sent)
        # The same seed for every defence, which no training draws.
        (signal_rng, channel_rng), meter = held_out_generators(run.seed), PerturbationMeter()
        streams, labels = self.entry.traffic(conditions, self.streams, signal_rng, meter)
        lesson_rng = np.random.default_rng(run.seed_for(self.entry, self.sps, "lessons"))
        lesson_streams = self.streams * (1 + self.entry.is_fast)
        lessons = Traffic(*self.entry.traffic(conditions, lesson_streams, lesson_rng), conditions)
        listeners = self._listeners(lessons, run)

        rows: list[Row] = []
        for snr_db in (HEADLINE_SNR_DB, *self.snrs_db):
            if snr_db != HEADLINE_SNR_DB:
                order = np.arange(len(labels)) % self.streams
                kept = (labels.numpy() < len(PAPER_CLASSES)) & (order < _SIDE_STREAMS * run.scale)
            else:
                kept = np.ones(len(labels), bool)
            heard = (
                conditions.at(snr_db).receive(streams[torch.from_numpy(kept)], channel_rng).numpy()
            )
            common = {"kind": "privacy", "defense": self.entry.name, "sps": self.sps}
            for listener in (*listeners, *synchronising_adapted(lessons.at(snr_db))):
                scores = self._scores(listener, heard, labels.numpy()[kept], snr_db)
                rows += [common | {"snr_db": snr_db} | score for score in scores]
        return rows + [
            {"kind": "perturbation", "defense": self.entry.name, "sps": self.sps}
            | {"modulation": name, "spr_db": ratio_db}
            for name, ratio_db in meter.ratios_db().items()
        ]

    def _scores(
        self, listener: Listener, heard: np.ndarray, labels: np.ndarray, snr_db: float
    ) -> Iterator[Row]:
        """On each set of classes and for each listening time, all from one pass of the listener."""
        known = np.isin(np.array(self.sent)[labels], listener.classes)
        if not known.any():
            return
        evidence, labels = listener.evidence(heard[known]), labels[known]
        sets: dict[str, tuple[str, ...]] = {"paper": PAPER_CLASSES}
        times = {listener.window}
        if snr_db == HEADLINE_SNR_DB:
            times |= {time for time in LISTENING_TIMES if time % listener.window == 0}
            sets |= {"all": self.sent} if labels.max() >= len(PAPER_CLASSES) else {}
        for name, truths in sets.items():
            if (inside := labels < len(truths)).any():
                for time in sorted(times):
                    patient = listener.listening_for(time)
                    yield {"class_set": name} | patient.score(
                        evidence[inside], labels[inside], truths
                    )

    def _listeners(self, lessons: Traffic, run: Run) -> list[Listener]:
        models = load_models(self.user_models, self.classes)
        listeners = [Listener.of(model, "yours") for model in models if model.card.sps == self.sps]
        if self.sps not in DEFAULT_INTRUDERS:
            return listeners
        listeners += _shipped(self.sps)
        listeners += fitted_on_clean(self.sps, 4 if run.quick else 96)
        if self.retraining_steps:
            start = load_classifier(sps=self.sps)
            adapted = Listener.retrained(start, lessons, self.retraining_steps)
            listeners.append(replace(adapted, name="retrained"))
        return listeners


@cache
def _shipped(sps: int) -> list[Listener]:
    models = [(load_classifier(name), group) for group, names in _GROUPS.items() for name in names]
    listeners = [Listener.of(model, group) for model, group in models if model.card.sps == sps]
    if sps == 8:
        ours = load_resilient()
        classes = tuple(ours.classes)
        listeners.append(
            Listener("resilient", "resilient", classes, ours.window, ours.probabilities)
        )
    return listeners


def check_user_models(
    paths: tuple[Path, ...], classes: str | None, covered: tuple[str, ...]
) -> set[int]:
    """Refuse what cannot be scored, and return the samples per symbol that they expect."""
    models = load_models(paths, classes)
    for model in models:
        if model.card.window > STREAM or not set(model.card.classes) & set(covered):
            raise ValueError(
                f"expected {model.name} to have a window of at most {STREAM} samples, "
                f"and a class that is one of {', '.join(covered)}"
            )
    return {model.card.sps for model in models}
