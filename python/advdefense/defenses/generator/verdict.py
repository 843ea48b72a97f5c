"""What a generator was measured to do. It goes on the card, and needs no torch to read."""

from dataclasses import asdict, dataclass
from typing import Any


@dataclass(frozen=True)
class Measured:
    """One modulation behind a generator, at 20 dB under field conditions.

    Parameters:
        modulation: Its name.
        clean, before, after: How often the classifiers name it: with no defence, behind the
            generator that training started from, and behind the new one. None if there was no such
            generator, or no classifier has the class.
        decoy, as_decoy: The class that it is steered to, and how often they name that.
        cost_db: The extra SNR for a raw BER of 1% through our receiver, under ideal
            synchronisation. None if there are errors with no noise at all.
        fault: Why this does not work, or "".
    """

    modulation: str
    clean: float | None
    before: float | None
    after: float | None
    decoy: str
    as_decoy: float
    cost_db: float | None
    fault: str = ""

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    def __str__(self) -> str:
        stages = {"clean": self.clean, "before": self.before, "after": self.after}
        named = [f"{share:.0%} {stage}" for stage, share in stages.items() if share is not None]
        accuracy = f"named {', '.join(named)}" if named else "no classifier has this class"
        cost = "has an error floor" if self.cost_db is None else f"pays {self.cost_db:.1f} dB"
        taken = f"taken for {self.decoy} {self.as_decoy:.0%}"
        return f"{self.modulation}: {accuracy}; {taken}; link {cost}"


def faults(rows: tuple[Measured, ...]) -> str:
    """Empty if all work."""
    return "; ".join(f"{row.modulation} {row.fault}" for row in rows if row.fault)
