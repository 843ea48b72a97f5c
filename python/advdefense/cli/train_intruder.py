"""A classifier of the eight modulations; TorchScript, or torch.export if FILE ends in .pt2."""

import argparse
from dataclasses import replace

from ..phy.modulations import NAMES
from .report import Report

_TEST_SNR_DB = 20
# Architecture, steps and learning rate for each set of conditions.
_RECIPES = {"field": ("lag-cnn", 6000, 4e-3), "paper": ("paper-cnn", 1500, 1.5e-3)}


def add_arguments(group: argparse._ArgumentGroup) -> None:
    group.add_argument("--conditions", choices=_RECIPES, default="field", help="default field")
    group.add_argument("--architecture", help="default lag-cnn, or paper-cnn for paper conditions")


def run(arguments: argparse.Namespace) -> Report:
    from ..evaluation.accuracy import clean_confusion
    from ..intruders.architectures import build_network
    from ..intruders.card import Card
    from ..intruders.model_files import load_classifier, save_classifier
    from ..intruders.training import simulated_pool, train_classifier
    from ..optimisation import Schedule, checkpoint_path
    from ..phy.conditions import CONDITIONS

    architecture, steps, learning_rate = _RECIPES[arguments.conditions]
    architecture, steps = arguments.architecture or architecture, arguments.steps or steps
    conditions = replace(CONDITIONS[arguments.conditions], sps=arguments.sps)
    command = (
        f"advdefense train intruder --conditions {arguments.conditions} "
        f"--architecture {architecture} --sps {arguments.sps} --steps {steps} "
        f"--seed {arguments.seed}"
    )
    network = build_network(architecture, len(NAMES), arguments.sps).to(arguments.device)
    checkpoint = checkpoint_path(arguments.output, command)
    schedule = Schedule(steps, arguments.seed, learning_rate, checkpoint, architecture)
    pool = simulated_pool(conditions, arguments.seed, steps)
    train_classifier(network, pool, conditions, schedule)
    card = Card(NAMES, sps=arguments.sps, command=command, seed=arguments.seed)
    save_classifier(network, card, arguments.output)

    confusion = clean_confusion(load_classifier(arguments.output), conditions.at(_TEST_SNR_DB))
    return Report(
        f"{arguments.output}: {confusion.accuracy:.1%} of {confusion.total} unseen windows "
        f"at {_TEST_SNR_DB} dB under {arguments.conditions} conditions",
        {"accuracy": confusion.accuracy, "windows": confusion.total, "command": command},
    )
