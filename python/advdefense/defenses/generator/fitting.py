"""Checks the shipped generator against a user's classifier, and fits it if that sees through."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import torch

from ...intruders.classifier import Classifier
from ...intruders.model_files import load_classifier, load_models
from ...optimisation import Schedule
from ...phy.modulations import MODULATIONS
from ...pretrained import GENERATOR, SURROGATES
from .fit_cache import AUTO, FitRequest
from .measuring import Examination, probabilities
from .opponent import Opponent
from .training import LinkSettings, train_generator
from .weights import GeneratorWeights

MOST_ACCURACY = 0.15  # a little over chance among the evasion paper's eight
# GFSK trains a signal for each part of its range of indices, so its steps take twice as long.
_STEPS, _GFSK_STEPS, _LEARNING_RATE, _SEED = 900, 500, 1e-2, 1
_GUARDS, _RANKING_WINDOWS = 3, 192


def fit(request: FitRequest) -> GeneratorWeights:
    """The shipped generator, changed where need be, with what was measured on its card."""
    shipped = GeneratorWeights.load(GENERATOR)
    with _own_torch_state():
        model = load_classifier(request.model, request.classes or None, round(request.sps))
        if request.decoy:
            model.class_index(request.decoy)
        known = [name for name in model.shared_classes() if name in shipped.modulations]
        weights, rows = shipped, []
        for name in known:
            if request.modulation not in (name, AUTO):
                continue
            decoy = request.decoy or _choose_decoy(model, name, request.rolloff, shipped)
            test = Examination([model], request.rolloff, decoy, MOST_ACCURACY, LinkSettings.cost_db)
            row = test.measure(MODULATIONS[name], shipped, None)
            if name != decoy and (row.fault or (request.decoy and row.as_decoy < 0.5)):
                for trained in _rounds(weights, name, model, decoy, request):
                    if not (row := test.measure(MODULATIONS[name], trained, shipped)).fault:
                        break
                weights = trained
            rows.append(row)
    command = (
        f"{shipped.command} # checked against {Path(request.model).name}, and fitted if need be"
    )
    return replace(weights, command=command, measured=tuple(rows))


def _choose_decoy(model: Classifier, name: str, rolloff: float, shipped: GeneratorWeights) -> str:
    """The class that the model is nearest to taking this modulation for already."""
    if name == shipped.decoy:  # all the others pass for it, and it has no room for a disguise
        return name
    shares = probabilities(model, MODULATIONS[name], rolloff, shipped).mean(0)
    shares[model.class_index(name)] = -1
    return model.card.classes[shares.argmax()]


def _rounds(
    start: GeneratorWeights, name: str, model: Classifier, decoy: str, request: FitRequest
) -> Iterator[GeneratorWeights]:
    """The shipped surrogates stay in, or classifiers like them would see through the result.

    The first round holds them where they were. The second, if that was too hard, lets them gain.
    """
    model.check_gradient()
    surrogates, modulation = load_models(SURROGATES, None), MODULATIONS[name]

    def accuracy(surrogate: Classifier) -> float:
        answers = probabilities(surrogate, modulation, request.rolloff, start, _RANKING_WINDOWS)
        return float((answers.argmax(1) == surrogate.class_index(name)).mean())

    guards = [(each, accuracy(each)) for each in surrogates if name in each.card.classes]
    guards.sort(key=lambda guard: guard[1])
    opponent = Opponent(model, name, decoy, guards[-_GUARDS:], start.decoy)
    is_known = request.modulation != AUTO and not modulation.is_fsk
    rolloffs = (request.rolloff,) * 2 if is_known else (start.rolloffs[0], start.rolloffs[-1])
    link = LinkSettings((modulation,), rolloffs, decoy=start.decoy)
    label = f"fitting {name} to {Path(request.model).name}"
    steps = _GFSK_STEPS if name == "GFSK" else _STEPS
    for schedule in (
        Schedule(steps, _SEED, _LEARNING_RATE, label=label),
        Schedule(steps // 2, _SEED + 1, _LEARNING_RATE / 2, label=f"{label}, again"),
    ):
        start = train_generator(surrogates, link, schedule, start=start, opponent=opponent)
        yield start
        opponent.release_guards()


@contextmanager
def _own_torch_state() -> Iterator[None]:
    """The caller's random numbers and thread count stay as they were. Threads do not help here."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.random.fork_rng(devices=[]), torch.enable_grad():
            torch.manual_seed(_SEED)
            yield
    finally:
        torch.set_num_threads(threads)
