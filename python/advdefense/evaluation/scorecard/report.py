"""Runs a scorecard on the study runner, and adds its speeds and its HTML page."""

from typing import Any

from tabulate import tabulate

from .. import speed
from ..mimic.study import run_mimic_scorecard
from ..studies.runner import Row, Run, Study, Summary, run_study
from .plan import Plan
from .presentation.comparison import compare
from .presentation.figures import draw_all
from .presentation.page import write_page
from .presentation.tables import sections
from .presentation.verdict import verdict

_NAME = "scorecard"


def run_scorecard(plan: Plan, run: Run) -> Summary:
    if plan == Plan(("mimic",)):
        return run_mimic_scorecard(run)
    data: dict[str, Any] = {}
    stems: list[str] = []

    def summarise(rows: list[Row]) -> Summary:
        # Speeds belong to this machine and this moment, so they are never resumed.
        data.update(compare(rows), speed=_speeds(plan, 0.3 if run.quick else 1.0))
        data["covered"] = plan.covered
        data["verdict"] = verdict(data)
        first, *rest = sections(data)
        # The terminal ends with what matters most, and the page begins with it.
        tables = [table for section in (*rest, first) for table in section.tables]
        texts = [
            f"{table.title}\n\n{tabulate(table.rows, table.headers, disable_numparse=True)}"
            for table in tables
        ]
        return Summary("\n\n".join([*texts, *data["verdict"]]), data)

    def plot(rows: list[Row]) -> dict[str, Any]:
        figures = draw_all(data)
        stems.extend(figures)
        return figures

    points = plan.points(run)  # refuses a wrong file before anything is written
    summary = run_study(_NAME, Study(lambda run: points, summarise, plot), run)
    write_page(summary.data, stems, run.folder / _NAME)
    return Summary(f"{summary.text}; open report.html", summary.data)


def _speeds(plan: Plan, seconds: float) -> dict[str, float]:
    with speed.one_core():
        rates = {
            entry.name: speed.perturber_rate(seconds, entry.code, entry.model)
            for entry in plan.entries()
        }
        if "keyed" in plan.defenses:
            rates["keyed"] = min(speed.keyed_rates(seconds))
        baseline = speed.baseline_rate(seconds)
    return {name: rate / baseline for name, rate in rates.items()}
