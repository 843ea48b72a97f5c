"""Give your own classifier a card, and check it on clean signals."""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from ..intruders.card import LAYOUTS, SCALINGS, Card
from . import options
from .report import Report

if TYPE_CHECKING:
    from ..intruders.classifier import Classifier

_SNR_DB = 20
_SAMPLES = 1 << 15  # for each class


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "input", metavar="IN", type=Path, help="TorchScript or .pt2, that you trust"
    )
    parser.add_argument("output", metavar="OUT", type=Path, help="the same model, with a card")
    parser.add_argument("--classes", required=True, metavar="A,B,..", help="in output order")
    parser.add_argument("--window", type=options.count, default=128, help="samples (default 128)")
    options.add_sps(parser)
    parser.add_argument(
        "--scaling",
        choices=SCALINGS,
        default="unit_power",
        help="of each window in training (default unit_power; RadioML 2016 has unit_magnitude_sum)",
    )
    parser.add_argument("--gain", type=options.positive, default=1.0, help="after that scaling")
    parser.add_argument(
        "--layout", choices=LAYOUTS, help="after the batch axis (default: the one that works)"
    )
    parser.add_argument("--output-index", type=int, help="in a tuple (default: the one that works)")
    parser.add_argument("--force", action="store_true", help="write it even if it fails the check")


def run(arguments: argparse.Namespace) -> Report:
    from ..evaluation.accuracy import works_when_clean
    from ..files import check_distinct, check_output
    from ..intruders.model_files import copy_with_card, read_network
    from ..intruders.wrapping import fitting_cards

    check_output(arguments.output)
    check_distinct([arguments.input], [arguments.output])
    classes = tuple(arguments.classes.split(","))
    card = Card(classes, arguments.window, arguments.sps, arguments.scaling, arguments.gain)
    network = read_network(arguments.input)[0]
    fits = fitting_cards(
        arguments.input.name, network, card, arguments.layout, arguments.output_index
    )
    accuracy, model = max(((_clean_accuracy(fit), fit) for fit in fits), key=lambda pair: pair[0])
    shared = model.shared_classes()
    over = ", ".join(shared) or "no class of ours"
    verdict = f"{accuracy:.1%} on clean signals at {_SNR_DB} dB, over {over}"
    passed = works_when_clean(accuracy, len(shared))
    if not passed and not arguments.force:
        others = {
            scaling: _clean_accuracy(
                replace(model, card=replace(model.card, scaling=scaling, gain=1.0))
            )
            for scaling in SCALINGS
        }
        best = max(others, key=others.__getitem__)
        cure = (
            f"With --scaling {best} it scores {others[best]:.1%}"
            if works_when_clean(others[best], len(shared))
            else "Check the order of --classes, and --sps, --scaling and --gain"
        )
        raise ValueError(
            f"the model scores only {verdict}, so it would flatter any defence. {cure}"
        )
    copy_with_card(arguments.input, model.card, arguments.output)
    return Report(
        f"{arguments.output}: {model.card.layout} to {model.card.output}; scores {verdict}",
        {
            "clean_accuracy": accuracy,
            "passed": passed,
            "layout": model.card.layout,
            "output": model.card.output,
        },
    )


def _clean_accuracy(model: "Classifier") -> float:
    """The better of field conditions and the paper's synchronised ones."""
    from ..evaluation.accuracy import clean_confusion
    from ..phy.conditions import CONDITIONS

    if not model.shared_classes():
        return 0.0
    per_class = max(16, _SAMPLES // model.card.window)
    return max(
        clean_confusion(
            model, replace(conditions, sps=model.card.sps).at(_SNR_DB), per_class
        ).accuracy
        for conditions in CONDITIONS.values()
    )
