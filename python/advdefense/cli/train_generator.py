"""The real-time defence, for your own surrogates and link; FILE should end in .npz."""

import argparse
import shlex
from pathlib import Path

from ..phy.modulations import MODULATIONS, PAPER_CLASSES
from ..pretrained import SURROGATES
from . import options
from .report import Report

_STEPS = 6000


def add_arguments(group: argparse._ArgumentGroup) -> None:
    group.add_argument(
        "--surrogate",
        "--model",
        action="append",
        metavar="FILE",
        help="a classifier to train against; repeat it for several (default: the shipped ones)",
    )
    group.add_argument("--classes", metavar="A,B,..", help="for the surrogates that have no card")
    group.add_argument(
        "--modulation", type=options.modulation, action="append", help="one to cover (default: all)"
    )
    group.add_argument(
        "--rolloff",
        type=float,
        nargs="+",
        default=[0.2, 0.5],
        help="one, or a range (default 0.2 0.5)",
    )
    group.add_argument("--decoy", type=options.modulation, default="QAM64", help="default QAM64")
    group.add_argument(
        "--link-cost-db", type=options.positive, default=1.8, help="to spend (default 1.8)"
    )


def run(arguments: argparse.Namespace) -> Report:
    from ..defenses.generator.training import LinkSettings, train_generator
    from ..files import check_distinct
    from ..intruders.model_files import load_models
    from ..optimisation import Schedule, checkpoint_path

    if arguments.output.suffix != ".npz":
        raise ValueError(f"a generator's file ends in .npz, and {arguments.output} does not")
    link = LinkSettings(
        tuple(name for name in MODULATIONS if name in (arguments.modulation or PAPER_CLASSES)),
        arguments.sps,
        (min(arguments.rolloff), max(arguments.rolloff)),
        arguments.link_cost_db,
        arguments.decoy,
    )
    check_distinct(arguments.surrogate or [], [arguments.output])
    surrogates = load_models(arguments.surrogate or SURROGATES, arguments.classes, link.sps)
    if not arguments.surrogate:
        surrogates = [model for model in surrogates if link.sps % model.card.sps == 0]
    steps = arguments.steps or _STEPS
    words = ["advdefense", "train", "generator", "--sps", link.sps, "--rolloff", *link.rolloff]
    words += [word for name in arguments.modulation or [] for word in ("--modulation", name)]
    words += [
        word for file in arguments.surrogate or [] for word in ("--surrogate", Path(file).name)
    ]
    words += ["--decoy", link.decoy, "--link-cost-db", link.cost_db]
    command = shlex.join(map(str, [*words, "--steps", steps, "--seed", arguments.seed]))
    checkpoint = checkpoint_path(arguments.output, command)
    schedule = Schedule(steps, arguments.seed, 3e-3, checkpoint, "generator")
    train_generator(surrogates, link, schedule, command, arguments.device).save(arguments.output)
    return Report(
        f"{arguments.output}: steers {', '.join(link.modulations)} to {link.decoy}. Judge it with\n"
        f"  advdefense scorecard --generator {shlex.quote(str(arguments.output))}",
        {"command": command},
    )
