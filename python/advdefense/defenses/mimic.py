"""The defence that sends true symbols of a denser modulation. Its work is in lib/perturber."""

from ..bindings import native_perturber
from ..phy.modulations import Modulation, canonical_name
from ..phy.waveform import Waveform
from .budget import Budget
from .burst import Burst
from .interface import Defense
from .stream import DefendedStream

# Each modulation with a decoy that it can pass for, the nearest first.
PAIRS = (("BPSK", "PAM4"), ("QPSK", "QAM16"), ("QPSK", "QAM64"), ("QAM16", "QAM64"))
NEAREST_DECOYS = dict(reversed(PAIRS))


class Mimic(Defense):
    """Replaces each symbol by a random point of the decoy that lies in the same decision region.

    Parameters:
        sps: Samples per symbol. It takes any, so this only matches the other defences.
        decoy: The modulation on the air. The default is the nearest of `PAIRS`.
    """

    name = "mimic"
    work_size = 1 << 16

    def __init__(self, sps: float = 8, *, decoy: str = "") -> None:
        self.decoy = canonical_name(decoy)

    def open(self, waveform: Waveform, budget: Budget) -> Burst:
        return DefendedStream(self, waveform, budget)

    def for_stream(
        self, sps: float, rolloff: float, modulation: str | Modulation
    ) -> native_perturber.defense:
        return native_perturber.mimic(canonical_name, sps, rolloff, self.decoy)
