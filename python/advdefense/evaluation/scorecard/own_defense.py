"""A user's defence as the scorecard hands it to its workers, and keys its results."""

from dataclasses import dataclass, field

from ...defenses import Method, make_defense, sources
from ...defenses.budget import Budget
from ...phy.conditions import FIELD
from ...phy.modulations import PAPER_CLASSES
from ...phy.waveform import Waveform


@dataclass(frozen=True)
class OwnDefense:
    """Stored results go by its `repr`, so that holds a digest of the code and not the object."""

    name: str
    fingerprint: str
    method: Method = field(repr=False, compare=False)

    @classmethod
    def checked(cls, method: Method) -> "OwnDefense":
        """Refuses what cannot be scored, before anything is measured."""
        if file := sources.source_file(method):  # a worker may have started in another folder
            method = f"{file}:{sources.name_of(method)}"
        defense = make_defense(method)
        try:
            for name in PAPER_CLASSES:
                for rolloff in FIELD.rolloff:
                    defense.open(Waveform.named(name, rolloff=rolloff), Budget())
        except ValueError as error:
            raise ValueError(
                "the scorecard sends the paper's eight modulations at roll-offs from "
                f"{FIELD.rolloff[0]} to {FIELD.rolloff[1]}, but {error}"
            ) from error
        return cls(defense.name, sources.fingerprint(method), method)
