"""Options and value types that several subcommands share."""

import argparse
from typing import Any

from ..defenses import METHODS
from ..phy.modulations import NAMES, find_modulation


def modulation(text: str) -> str:
    try:
        return find_modulation(text).name
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from error


def count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number above 0, got {text!r}")
    return int(text)


def add_sps(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--sps", type=count, default=8, help="samples per symbol (default 8)")


def add_waveform(parser: argparse.ArgumentParser, required: bool = True) -> None:
    parser.add_argument("--modulation", type=modulation, required=required, help=", ".join(NAMES))
    add_sps(parser)
    parser.add_argument("--rolloff", type=float, default=0.25, help="of the pulse (default 0.25)")


def add_model(parser: argparse.ArgumentParser, purpose: str) -> None:
    parser.add_argument("--model", metavar="FILE", help=purpose)
    parser.add_argument(
        "--classes", metavar="A,B,..", help="output order of a model that has no card"
    )


def add_defense(parser: argparse.ArgumentParser, *extra_methods: str) -> None:
    parser.add_argument(
        "--method",
        "--defense",
        choices=[*METHODS, *extra_methods],
        help="default: generator, or pdms if --model is a classifier",
    )
    add_model(parser, "your generator, or a surrogate classifier for the gradient methods")
    parser.add_argument("--decoy", type=modulation, help="the class to pass for")
    budget = parser.add_mutually_exclusive_group()
    budget.add_argument("--strength", type=float, help="0.1 to 2 times the default perturbation")
    budget.add_argument("--spr-db", type=float, help="signal-to-perturbation ratio, 0 to 40")
    budget.add_argument("--epsilon", type=float, help="norm on 128 unit-power samples")


def defense_settings(arguments: argparse.Namespace) -> dict[str, Any]:
    """The perturber's keyword arguments, from the options of `add_defense`."""
    names = ("method", "model", "classes", "decoy", "strength", "spr_db", "epsilon")
    return {name: getattr(arguments, name) for name in names}
