"""Which points a scorecard measures."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from ...defenses import GRADIENT_METHODS, METHODS, Method, is_ours, resolve_method
from ...defenses.generator.weights import GeneratorWeights
from ...defenses.keyed.mask import LINEAR
from ...phy.conditions import FIELD
from ...phy.modulations import MODULATIONS, PAPER_CLASSES
from ...pretrained import GENERATOR
from ..stock_receivers import stock_links
from ..stock_receivers.measures import FLOOR_BITS
from ..studies.runner import Point, Run
from .costs import IDEAL, KEYED, CostPoint, StockPoint, is_framed
from .entries import Entry
from .keyed_privacy import KeyedPrivacyPoint, UnmaskedControl
from .own_defense import OwnDefense
from .privacy import PrivacyPoint, check_user_models

CLEAN = Entry("none")
STRENGTHS = (0.5, 0.75, 1.5)  # beside 1
_DECOY = "QAM64"  # the shipped generator's, so that the comparison is fair
_SIDE_SNRS_DB = (0, 10, 30)
# Variants of a defence are costed on these alone: FSK, PSK, and data in the amplitude.
_SAMPLE_MODULATIONS = ("GFSK", "QPSK", "QAM16")


def default_defenses(quick: bool) -> tuple[str, ...]:
    """The mimic covers three modulations, and has a scorecard of its own."""
    methods = ("generator",) if quick else (name for name in METHODS if name != "mimic")
    return (*methods, "keyed")


def can_judge(weights: GeneratorWeights) -> bool:
    """Whether a generator covers the modulations and roll-offs that the scorecard sends."""
    is_wide = weights.rolloffs[0] <= FIELD.rolloff[0] and weights.rolloffs[-1] >= FIELD.rolloff[1]
    return is_wide and set(PAPER_CLASSES) <= set(weights.modulations)


@dataclass(frozen=True)
class Plan:
    """What to judge, and who else judges it.

    Parameters:
        defenses: The perturber's methods, the user's own among them, and "keyed".
        generators: Files of the user's own generators.
        models: Files of the user's own intruders.
        classes: The classes of those that have no card.
    """

    defenses: tuple[Method, ...] = default_defenses(quick=False)
    generators: tuple[Path, ...] = ()
    models: tuple[Path, ...] = ()
    classes: str | None = None

    @cached_property
    def covered(self) -> tuple[str, ...]:
        """The shipped generator's modulations, of which the paper's eight come first."""
        names = GeneratorWeights.load(GENERATOR).modulations
        return tuple(name for name in MODULATIONS if name in names)

    def entries(self) -> list[Entry]:
        """The defences at their default settings."""
        for path in self.generators:
            if not can_judge(GeneratorWeights.load(path)):
                raise ValueError(
                    f"the scorecard sends the paper's eight modulations at roll-offs from 0.2 to "
                    f"0.5, and {path} does not cover all of those; try it with "
                    "`advdefense defend --model`"
                )
        return [*self._methods, *(Entry("generator", path) for path in self.generators)]

    @cached_property
    def _methods(self) -> list[Entry]:
        if "mimic" in self.defenses:
            raise ValueError(
                "the mimic is judged against its decoys, in tables of its own; "
                "ask for it with no other defence, generator or model"
            )
        entries = dict.fromkeys(
            Entry(resolve_method(method))
            if is_ours(method)
            else Entry("own", own=OwnDefense.checked(method))
            for method in self.defenses
            if method != "keyed"
        )
        names = [
            *METHODS,
            "none",
            "ideal",
            "keyed",
            *(entry.name for entry in entries if entry.own),
        ]
        if twice := {name for name in names if names.count(name) > 1}:
            raise ValueError(f"two defences would be reported as {min(twice)}; rename yours")
        return list(entries)

    def points(self, run: Run) -> list[Point]:
        entries = [CLEAN, *self.entries()]
        decoyed = [replace(e, decoy=_DECOY) for e in entries if e.method in GRADIENT_METHODS]
        generators = [entry for entry in entries if entry.method == "generator"]
        sweep = [replace(e, strength=s) for e in generators for s in STRENGTHS if not run.quick]
        return [
            *self._privacy(run, entries, decoyed, sweep),
            *self._keyed(run),
            *self._costs(run, entries, [*decoyed, *sweep]),
            *(point for entry in generators for point in self._stock(run, entry)),
        ]

    def _modulations(self, entry: Entry) -> tuple[str, ...]:
        """The paper's methods are judged on the paper's eight."""
        if entry.model and not set(self.covered) <= set(
            GeneratorWeights.load(entry.model).modulations
        ):
            return PAPER_CLASSES
        return self.covered if entry.method in ("none", "generator") else PAPER_CLASSES

    def _privacy(
        self, run: Run, entries: list[Entry], decoyed: list[Entry], sweep: list[Entry]
    ) -> list[Point]:
        samplings = check_user_models(self.models, self.classes, self.covered)

        def point(
            entry: Entry, sps: int, streams: int, snrs_db: tuple[int, ...], steps: int
        ) -> Point:
            sends_all = self._modulations(entry) != PAPER_CLASSES and entry not in sweep
            return PrivacyPoint(
                entry,
                sps,
                self.covered if sends_all and sps % 2 == 0 else PAPER_CLASSES,  # for OQPSK's sake
                snrs_db[-1:] if run.quick else snrs_db,
                min(streams, 3) if run.quick else streams * run.scale,
                min(steps, 60) if run.quick else steps,
                self.models,
                self.classes,
            )

        # Only the generator's traffic takes a network long to learn.
        points = [
            point(e, 8, e.streams, _SIDE_SNRS_DB, 2000 if e.method == "generator" else 400)
            for e in entries
        ]
        points += [point(entry, 8, entry.streams, (), 400) for entry in decoyed]
        points += [point(entry, 8, 8, (), 0) for entry in sweep]
        for sps in sorted((samplings | ({8} if run.quick else {4})) - {8}):
            points += [
                point(e, sps, 16, (), 0) for e in entries if e.method in ("none", "generator")
            ]
        return points

    def _keyed(self, run: Run) -> list[Point]:
        if "keyed" not in self.defenses:
            return []
        if run.quick:
            return [KeyedPrivacyPoint(16, 20, ("field",)), UnmaskedControl(4, 20, ("field",))]
        return [KeyedPrivacyPoint(128 * run.scale, 300), UnmaskedControl(16, 300)]

    def _costs(self, run: Run, entries: list[Entry], variants: list[Entry]) -> list[Point]:
        modulations = {IDEAL: tuple(filter(is_framed, self.covered))}
        modulations |= {entry: self._modulations(entry) for entry in entries}
        modulations |= dict.fromkeys(variants, _SAMPLE_MODULATIONS)
        if "keyed" in self.defenses:
            modulations[KEYED] = tuple(name for name in LINEAR if name in self.covered)

        def bits(entry: Entry) -> int:
            """For a BER point: the most for the defences that a radio would run."""
            is_precise = (
                entry.method in ("ideal", "none", "generator", "keyed") and entry not in variants
            )
            return (800_000 if is_precise else 200_000) * run.scale // (2 if run.quick else 1)

        return [
            CostPoint(entry, name, bits(entry))
            for entry, names in modulations.items()
            for name in (("QPSK",) if run.quick else names)
        ]

    def _stock(self, run: Run, entry: Entry) -> list[Point]:
        if run.quick:
            return [StockPoint(entry, "QPSK", 0, 30_000)]
        return [
            StockPoint(entry, name, index, FLOOR_BITS * run.scale)
            for name in self._modulations(entry)
            for index in range(len(stock_links(MODULATIONS[name])))
        ]
