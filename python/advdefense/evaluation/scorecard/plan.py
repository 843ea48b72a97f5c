"""Which points a scorecard measures."""

from dataclasses import dataclass, replace
from pathlib import Path

from ...defenses import METHODS
from ...defenses.generator.weights import GeneratorWeights
from ...defenses.keyed.mask import LINEAR
from ...phy.conditions import FIELD
from ...phy.modulations import PAPER_CLASSES
from ..studies.runner import Point, Run
from .costs import IDEAL, KEYED, CostPoint
from .entries import Entry
from .keyed_privacy import KeyedPrivacyPoint, UnmaskedControl
from .privacy import HEADLINE_SNR_DB, PrivacyPoint, check_user_models

CLEAN = Entry("none")
STRENGTHS = (0.5, 0.75, 1.5)  # beside 1
_SNRS_DB = (0, 10, HEADLINE_SNR_DB, 30)


@dataclass(frozen=True)
class Plan:
    defenses: tuple[str, ...] = (*METHODS, "keyed")
    generators: tuple[Path, ...] = ()  # the user's own
    models: tuple[Path, ...] = ()  # the user's intruders
    classes: str | None = None

    def entries(self) -> list[Entry]:
        for path in self.generators:
            weights = GeneratorWeights.load(path)
            if (
                weights.modulations != PAPER_CLASSES
                or (weights.rolloffs[0], weights.rolloffs[-1]) != FIELD.rolloff
            ):
                raise ValueError(
                    f"the scorecard sends all eight modulations at roll-offs from 0.2 to 0.5, "
                    f"and {path} does not cover exactly those; try `advdefense demo --model`"
                )
        shipped = [Entry(method) for method in self.defenses if method != "keyed"]
        return [*shipped, *(Entry("generator", path) for path in self.generators)]

    def points(self, run: Run) -> list[Point]:
        entries = [CLEAN, *self.entries()]
        sweep = [
            replace(entry, strength=s)
            for entry in entries
            if entry.method == "generator"
            for s in STRENGTHS
        ]
        return [*self._privacy(run, entries, sweep), *self._costs(run, entries, sweep)]

    def _privacy(self, run: Run, entries: list[Entry], sweep: list[Entry]) -> list[Point]:
        user_samplings = check_user_models(self.models, self.classes)

        def point(entry: Entry, sps: int, is_main: bool) -> PrivacyPoint:
            streams = min(entry.streams, 3) if run.quick else entry.streams * run.scale
            snrs_db = _SNRS_DB[2 * run.quick :] if is_main else (HEADLINE_SNR_DB,)
            steps = (60 if run.quick else 2000) * is_main
            return PrivacyPoint(entry, sps, snrs_db, streams, steps, self.models, self.classes)

        points: list[Point] = [point(entry, 8, True) for entry in entries]
        for sps in sorted((user_samplings | ({8} if run.quick else {4})) - {8}):
            points += [
                point(entry, sps, False)
                for entry in entries
                if entry.method in ("none", "generator")
            ]
        if not run.quick:
            points += [point(entry, 8, False) for entry in sweep]
        if "keyed" in self.defenses and run.quick:
            points += [kind(8, 20, ("field",)) for kind in (KeyedPrivacyPoint, UnmaskedControl)]
        elif "keyed" in self.defenses:
            points += [KeyedPrivacyPoint(400 * run.scale, 300), UnmaskedControl(32, 300)]
        return points

    def _costs(self, run: Run, entries: list[Entry], sweep: list[Entry]) -> list[Point]:
        # Bits for a BER point: the most where a target binds.
        precise = [IDEAL, *(entry for entry in entries if entry.method in ("none", "generator"))]
        precise += [KEYED] * ("keyed" in self.defenses)
        budgets = dict.fromkeys([*entries, *sweep], 300_000) | dict.fromkeys(precise, 1_500_000)
        return [
            CostPoint(entry, name, 100_000 if run.quick else bits * run.scale)
            for entry, bits in budgets.items()
            for name in (["QAM16"] if run.quick else LINEAR if entry == KEYED else PAPER_CLASSES)
            if not (run.quick and entry in sweep)
        ]
