"""Judge every defence against every kind of intruder; writes a table, JSON and an HTML report."""

import argparse
from pathlib import Path

from ..defenses import METHODS
from . import options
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
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help="an intruder of yours",
    )
    parser.add_argument("--classes", metavar="A,B,..", help="for your intruders that have no card")
    parser.add_argument(
        "--generator",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help="a defence of yours",
    )
    parser.add_argument(
        "--quick", action="store_true", help="a rough run of the generator and keyed mode"
    )
    parser.add_argument(
        "-o",
        "--output",
        "--out",
        type=Path,
        default=Path("results"),
        metavar="FOLDER",
        help="default results; a run resumes from what is there",
    )
    parser.add_argument("--seed", type=int, default=0, help="default 0")
    parser.add_argument("--scale", type=options.count, default=1, help="multiplies the test sizes")
    parser.add_argument("--jobs", type=options.count, help="points at a time (default: one a core)")


def run(arguments: argparse.Namespace) -> Report:
    import joblib

    from ..evaluation.scorecard.plan import Plan
    from ..evaluation.scorecard.report import run_scorecard
    from ..evaluation.studies.runner import Run

    defenses = tuple(
        dict.fromkeys(arguments.defense or (_QUICK_DEFENSES if arguments.quick else _DEFENSES))
    )
    plan = Plan(defenses, tuple(arguments.generator), tuple(arguments.model), arguments.classes)
    jobs = arguments.jobs or (1 if arguments.quick else joblib.cpu_count())
    summary = run_scorecard(
        plan,
        Run(arguments.output, arguments.seed, arguments.quick, jobs=jobs, scale=arguments.scale),
    )
    return Report(summary.text, summary.data)
