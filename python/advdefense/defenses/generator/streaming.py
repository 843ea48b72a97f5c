"""The generator as a defence. It runs in C++ and does not load torch."""

from pathlib import Path

from ...bindings import native_perturber
from ...files import resolve_path
from ...phy.modulations import Modulation, canonical_name
from ...phy.waveform import Waveform
from ...pretrained import GENERATOR
from ..budget import Budget
from ..burst import Burst
from ..interface import Defense
from ..stream import DefendedStream
from .weights import GeneratorWeights


class Generator(Defense):
    """Steers every modulation that it covers to the decoy class that it was trained for.

    Parameters:
        sps: Samples per symbol. It takes any, so this only matches the other defences.
        model: A file from `advdefense train generator`, or None for the shipped one.
        decoy: If given, it must be the file's.
    """

    name = "generator"
    work_size = 1 << 16

    def __init__(
        self, sps: int = 8, model: str | Path | None = None, *, decoy: str | None = None
    ) -> None:
        self.weights = GeneratorWeights.load(resolve_path(model) if model else GENERATOR)
        if decoy and canonical_name(decoy) != self.weights.decoy:
            raise ValueError(
                f"this generator's decoy is {self.weights.decoy}; make one for {decoy} with "
                f"`advdefense train generator --decoy {decoy}`, or use the method pdms"
            )
        self._native = native_perturber.generator_weights(self.weights.to_bytes())

    def open(self, waveform: Waveform, budget: Budget) -> Burst:
        return DefendedStream(self, waveform, budget)

    def for_stream(
        self, sps: int, rolloff: float, own: Modulation | None = None
    ) -> native_perturber.defense:
        return native_perturber.generator(self._native, sps, rolloff, canonical_name)
