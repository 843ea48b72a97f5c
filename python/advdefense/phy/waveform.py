"""A modulation with its sampling and pulse shape, and the filters that follow from them."""

from dataclasses import dataclass

import numpy as np

from . import pulses
from .modulations import Modulation, find_modulation

MAX_SPS = 64


@dataclass(frozen=True)
class Waveform:
    """What a modulator sends. The stock blocks and their batched twin both take taps from here."""

    modulation: Modulation
    sps: int = 8
    rolloff: float = 0.25

    def __post_init__(self) -> None:
        if self.sps not in range(2, MAX_SPS + 1, 2):
            raise ValueError(
                f"samples per symbol must be an even number from 2 to {MAX_SPS}, got {self.sps!r}"
            )
        if not 0 < self.rolloff <= 1:
            raise ValueError(f"roll-off must be above 0 and at most 1, got {self.rolloff!r}")
        object.__setattr__(self, "sps", int(self.sps))

    @classmethod
    def named(cls, modulation: str, sps: int = 8, rolloff: float = 0.25) -> "Waveform":
        return cls(find_modulation(modulation), sps, rolloff)

    @property
    def band_edge(self) -> float:
        """Half the occupied bandwidth, in cycles a symbol. For FSK, the first null of MSK."""
        return 0.75 if self.modulation.is_fsk else (1 + self.rolloff) / 2

    @property
    def transmit_taps(self) -> np.ndarray:
        """The interpolating filter: unit output power, or for FSK radians a sample."""
        if self.modulation.is_fsk:
            pulse = pulses.frequency_pulse(self.sps, self.modulation.gaussian_bt)
            return pulse * np.pi * self.modulation.fsk_index / self.sps
        taps = pulses.root_raised_cosine(pulses.symbol_times(self.sps), self.rolloff)
        return taps * np.sqrt(self.sps / np.sum(taps**2))

    @property
    def receive_taps(self) -> np.ndarray:
        """The matched filter, or for FSK the channel filter, with unit gain for the signal."""
        if self.modulation.is_fsk:
            # Wide enough for the deviation, h / 2, and the first keying sideband.
            cutoff = 0.4 + 0.35 * self.modulation.fsk_index
            return pulses.low_pass(pulses.symbol_times(self.sps), cutoff) / self.sps
        return self.transmit_taps / self.sps

    @property
    def first_symbol(self) -> int:
        """The index of the modulator's output sample that is the centre of symbol 0."""
        taps = len(self.transmit_taps)
        # The phase sums the frequency pulse, which moves the centre half a sample earlier.
        return taps // 2 - 1 if self.modulation.is_fsk else taps // 2

    @property
    def detector_lag(self) -> int:
        """Samples between the two values whose phases give a symbol: a quarter turn for FSK."""
        index = self.modulation.fsk_index
        return self.sps // 2 if index > 0.75 else self.sps
