"""Runs a scorecard on the study runner, and adds its speeds and its HTML page."""

import base64
from pathlib import Path
from typing import Any

import jinja2
from tabulate import tabulate

from ...files import atomic_output
from .. import speed
from ..studies.runner import Row, Run, Study, Summary, run_study
from .figures import draw_all
from .plan import Plan
from .summary import compare, tables

_NAME = "scorecard"


def run_scorecard(plan: Plan, run: Run) -> Summary:
    data: dict[str, Any] = {}
    stems: list[str] = []

    def summarise(rows: list[Row]) -> Summary:
        # Speeds belong to this machine and this moment, so they are never resumed.
        data.update(compare(rows), speed=_speeds(plan, 0.3 if run.quick else 2.0))
        texts = [
            f"{table.title}\n\n{tabulate(table.rows, table.headers, disable_numparse=True)}"
            for table in tables(data)
        ]
        return Summary("\n\n".join(texts), data)

    def plot(rows: list[Row]) -> dict[str, Any]:
        figures = draw_all(data)
        stems.extend(figures)
        return figures

    points = plan.points(run)  # refuses a wrong file before anything is written
    summary = run_study(_NAME, Study(lambda run: points, summarise, plot), run)
    folder = run.folder / _NAME
    images = {
        stem: base64.b64encode((folder / f"{stem}.png").read_bytes()).decode()
        for stem in sorted(stems)
    }
    template = jinja2.Template(
        Path(__file__).with_name("report.html.j2").read_text(), autoescape=True
    )
    with atomic_output(folder / "report.html") as partial:
        partial.write_text(
            template.render(tables=tables(data), images=images, quick=run.quick), "utf-8"
        )
    return Summary(f"{summary.text}; open report.html", summary.data)


def _speeds(plan: Plan, seconds: float) -> dict[str, float]:
    with speed.one_core():
        rates = {
            entry.name: speed.perturber_rate(seconds, entry.method, entry.model)
            for entry in plan.entries()
        }
        if "keyed" in plan.defenses:
            rates["keyed"] = min(speed.keyed_rates(seconds))
        baseline = speed.baseline_rate(seconds)
    return {name: rate / baseline for name, rate in rates.items()}
