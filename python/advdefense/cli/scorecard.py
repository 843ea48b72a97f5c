"""Judge every defence against every kind of intruder; writes a table, JSON and an HTML report."""

import argparse

from ..defenses import METHODS
from . import options, study_options
from .reply import Report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--defense",
        "--method",
        type=options.defense("keyed", "cloak"),
        action="append",
        help=f"one to judge: {', '.join(METHODS)}, keyed, cloak, or FILE.py:NAME "
        "(default: all of ours but the cloak, which has tables of its own)",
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
    from ..evaluation.cloak.study import run_cloak_scorecard
    from ..evaluation.scorecard.plan import Plan, default_defenses
    from ..evaluation.scorecard.report import run_scorecard

    defenses = tuple(arguments.defense or default_defenses(arguments.quick))
    if "cloak" in defenses:
        if set(defenses) != {"cloak"} or arguments.generator or arguments.model:
            raise ValueError(
                "the cloak is judged on inputs and retrained listeners of its own; "
                "give --defense cloak with no other defence, --generator or --model"
            )
        summary = run_cloak_scorecard(study_options.settings(arguments))
        return Report(summary.text, summary.data)
    plan = Plan(defenses, tuple(arguments.generator), tuple(arguments.model), arguments.classes)
    summary = run_scorecard(plan, study_options.settings(arguments))
    return Report(summary.text, summary.data)
