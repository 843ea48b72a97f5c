"""Run the simulated link for each modulation, with the defence off and on, mimicked and cloaked."""

import argparse
from typing import Any

from ..files import check_output
from ..phy.modulations import PAPER_CLASSES
from . import options
from .reply import Report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_defense(parser)
    parser.add_argument(
        "--intruder",
        type=options.model,
        metavar="FILE",
        help="a model with a card, or a shipped one's name",
    )
    parser.add_argument(
        "--snr-db", type=options.quantity, default=20.0, help="per sample (default 20)"
    )
    options.add_code_rate(parser)
    parser.add_argument("--seed", type=options.count, default=1)
    parser.add_argument(
        "--plot",
        type=options.path,
        default="advdefense-demo.png",
        help="default advdefense-demo.png",
    )


def run(arguments: argparse.Namespace) -> Report:
    from tabulate import tabulate
    from tqdm import tqdm

    from ..defenses import resolve_method
    from ..defenses.keyed.mask import LINEAR
    from ..defenses.mimic import NEAREST_DECOYS
    from ..evaluation.demo import run_cloaked, run_keyed, run_loopback, save_picture
    from ..pretrained import describe_intruder

    check_output(arguments.plot)
    method = resolve_method(arguments.method)
    if method == "mimic":
        raise ValueError("the demo always shows the mimic, beside the method that you name")
    is_fast = method == "generator"
    intruder = arguments.intruder or ("resnet" if is_fast else "field")
    settings = {
        "samples": 1 << 17 if is_fast else 40_000,
        "snr_db": arguments.snr_db,
        "code_rate": arguments.code_rate,
        "intruder": intruder,
        "seed": arguments.seed,
    }
    link_settings = arguments.snr_db, arguments.code_rate, intruder, arguments.seed
    runs: dict[str, list] = {"clean": [], "defended": []}
    cloaked = []
    for name in tqdm(PAPER_CLASSES, "demo", leave=False, disable=None):
        runs["defended"].append(run_loopback(name, options.defense_settings(arguments), **settings))
        runs["clean"].append(run_loopback(name, None, **settings))
        cloaked.append(run_cloaked(name, *link_settings))
    mimicked = {
        name: run_loopback(name, {"method": "mimic"}, **settings)
        for name in PAPER_CLASSES
        if name in NEAREST_DECOYS
    }

    modulations: dict[str, dict[str, float]] = {name: {} for name in PAPER_CLASSES}
    totals: dict[str, Any] = {}
    for state, results in runs.items():
        for name, result in zip(PAPER_CLASSES, results, strict=True):
            modulations[name] |= {
                f"{state}_accuracy": result.confusion.accuracy,
                f"{state}_ber": result.ber,
                f"{state}_bits": result.bits,
            }
        bits = sum(result.bits for result in results)
        totals |= {
            f"{state}_accuracy": sum(result.confusion.accuracy for result in results)
            / len(PAPER_CLASSES),
            f"{state}_ber": sum(result.errors for result in results) / bits,
            f"{state}_bits": bits,
        }

    title = (
        f"Defence: {method}. Intruder: {describe_intruder(str(intruder))}. "
        f"Simulated at {arguments.snr_db:g} dB, code rate {arguments.code_rate}."
    )
    save_picture(runs["clean"], runs["defended"], mimicked, cloaked, title, arguments.plot)
    rows = [
        [name]
        + [f"{row[f'{state}_accuracy']:.1%}" for state in runs]
        + [f"{row[f'{state}_ber']:.2g} in {row[f'{state}_bits']}" for state in runs]
        for name, row in (modulations | {"all": totals}).items()
    ]
    headers = ["", "accuracy, off", "accuracy, on", "BER in bits, off", "BER in bits, on"]
    table = tabulate(rows, headers, colalign=("left", *["right"] * 4))
    keyed = run_keyed(*link_settings)
    unmasked = sum(modulations[name]["clean_accuracy"] for name in LINEAR) / len(LINEAR)
    keyed_line = (
        f"Keyed mode, over the six linear modulations: accuracy {unmasked:.1%} off and "
        f"{keyed.confusion.accuracy:.1%} on (chance is 16.7%), "
        f"BER {keyed.ber:.2g} in {keyed.bits} bits."
    )
    bits = sum(result.bits for result in cloaked)
    cloak = {
        "clean_accuracy": totals["clean_accuracy"],
        "accuracy": sum(result.confusion.accuracy for result in cloaked) / len(cloaked),
        "ber": sum(result.errors for result in cloaked) / bits,
        "bits": bits,
    }
    cloak_line = (
        f"The cloak, over all eight: accuracy {cloak['clean_accuracy']:.1%} off and "
        f"{cloak['accuracy']:.1%} on (chance is 12.5%), BER {cloak['ber']:.2g} in {bits} bits."
    )
    mimic = {
        name: {"accuracy": result.confusion.accuracy, "ber": result.ber, "bits": result.bits}
        for name, result in mimicked.items()
    }
    mimic_lines = "".join(
        f"The mimic, {name} as {NEAREST_DECOYS[name]}: accuracy "
        f"{modulations[name]['clean_accuracy']:.1%} off and {row['accuracy']:.1%} on, "
        f"BER {row['ber']:.2g} in {row['bits']} bits.\n"
        for name, row in mimic.items()
    )
    data = totals | {
        "mimic": mimic,
        "cloak": cloak,
        "modulations": modulations,
        "keyed": {
            "clean_accuracy": unmasked,
            "accuracy": keyed.confusion.accuracy,
            "ber": keyed.ber,
            "bits": keyed.bits,
        },
        "method": method,
        "intruder": str(intruder),
        "picture": str(arguments.plot),
    }
    return Report(
        f"{title}\n\n{table}\n\n{mimic_lines}{keyed_line}\n{cloak_line}\nPicture: {arguments.plot}",
        data,
    )
