"""Judge every defence against every kind of intruder; writes a table, JSON and an HTML report."""

import argparse

from ..defenses import METHODS
from . import options, study_options
from .report import Report

_DEFENSES = (*METHODS, "keyed")
_QUICK_DEFENSES = ("generator", "keyed")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--defense",
        "--method",
        choices=_DEFENSES,
        action="append",
        help="one to judge (default: all)",
    )
    parser.add_argument(
        "--model",
        type=options.path,
        action="append",
        default=[],
        metavar="FILE",
        help="an intruder of yours",
    )
    parser.add_argument("--classes", metavar="A,B,..", help="for your intruders that have no card")
    parser.add_argument(
        "--generator",
        type=options.path,
        action="append",
        default=[],
        metavar="FILE",
        help="a defence of yours",
    )
    study_options.add(parser, quick="a rough run of the generator and keyed mode")


def run(arguments: argparse.Namespace) -> Report:
    from ..evaluation.scorecard.plan import Plan
    from ..evaluation.scorecard.report import run_scorecard

    defenses = tuple(
        dict.fromkeys(arguments.defense or (_QUICK_DEFENSES if arguments.quick else _DEFENSES))
    )
    plan = Plan(defenses, tuple(arguments.generator), tuple(arguments.model), arguments.classes)
    summary = run_scorecard(plan, study_options.settings(arguments))
    return Report(summary.text, summary.data)
