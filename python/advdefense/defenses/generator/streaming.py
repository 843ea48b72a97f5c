"""The generator as a defence. It runs in C++ and does not load torch."""

from pathlib import Path

import numpy as np

from ...bindings.native_generator import Burst as NativeBurst
from ...bindings.native_generator import Design
from ...phy import pulses
from ...phy.modulations import canonical_name
from ...phy.waveform import Waveform
from ...pretrained import GENERATOR
from ..budget import Budget
from ..interface import Burst, Defense
from .geometry import CONTEXT, PULSE_SPAN, output_limits, pulse_pair
from .signal_check import CheckedBurst, SignalCheck
from .weights import GeneratorWeights

_TIMING_STEPS = 128  # in a symbol: keeps the hidden pulse's leak from rounding under -37 dB


class Generator(Defense):
    """Steers every modulation to the decoy class that `model` was trained for."""

    name = "generator"
    work_size = 1 << 16

    def __init__(
        self, sps: int = 8, model: str | Path | None = None, *, decoy: str | None = None
    ) -> None:
        self.weights = GeneratorWeights.load(Path(model).expanduser() if model else GENERATOR)
        if decoy and canonical_name(decoy) != self.weights.decoy:
            raise ValueError(
                f"this generator's decoy is {self.weights.decoy}; make one for {decoy} with "
                f"`advdefense train generator --decoy {decoy}`, or use the method pdms"
            )
        self._designs: dict[Waveform, Design] = {}
        self._check: SignalCheck | None = None

    def open(self, waveform: Waveform, budget: Budget) -> Burst:
        if waveform not in self._designs:
            self._designs[waveform] = self._design(waveform)
        amplitude = self.amplitude(waveform)
        burst = NativeBurst(self._designs[waveform], budget.amplitude(amplitude) / amplitude)
        check = self._check
        if check is None or check.waveform != waveform:
            check = self._check = SignalCheck(waveform)
        return CheckedBurst(burst, check)

    def amplitude(self, waveform: Waveform) -> float:
        """The perturbation's RMS over the signal's, at strength 1."""
        row = self.weights.amplitudes[self.weights.modulations.index(waveform.modulation.name)]
        return float(np.interp(waveform.rolloff, self.weights.rolloffs, row))

    def _design(self, waveform: Waveform) -> Design:
        weights, modulation, sps = self.weights, waveform.modulation, waveform.sps
        low, high = weights.rolloffs[0], weights.rolloffs[-1]
        if modulation.name not in weights.modulations:
            raise ValueError(
                f"this generator covers {', '.join(weights.modulations)}, not {modulation.name}"
            )
        if sps < 4:
            raise ValueError(f"the generator needs 4 or more samples per symbol, not {sps}")
        if not modulation.is_fsk and not low - 1e-6 <= waveform.rolloff <= high + 1e-6:
            raise ValueError(
                f"this generator covers roll-offs from {low:g} to {high:g}, not "
                f"{waveform.rolloff:g}; `advdefense train generator` makes one for your link"
            )
        index = weights.modulations.index(modulation.name)
        biases = [bias[index] for bias in weights.biases]
        biases[0] = biases[0] + np.clip(waveform.rolloff, low, high) * weights.rolloff_slope[index]
        lateness = np.linspace(0, 1 / sps, _TIMING_STEPS // sps, endpoint=False)
        pairs = pulse_pair(waveform, pulses.symbol_times(sps, PULSE_SPAN) - lateness[:, None])
        return Design(
            sps,
            modulation.is_fsk,
            CONTEXT,
            waveform.receive_taps,
            pairs.transpose(1, 0, 2),
            [matrix[index] for matrix in weights.matrices],
            biases,
            output_limits(modulation),
        )
