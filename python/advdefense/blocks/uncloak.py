"""The block that gives back what went into a cloak. Its work is in lib/cloak."""

from pathlib import Path
from typing import Any

from ..bindings import native_cloak
from ..defenses.keyed.keys import load_key
from .cloak import native_bandwidth
from .failure import Native

VERSION = 2
LOST_TAG = "frame_lost"


class uncloak(Native, native_cloak.uncloak):
    """A radio's samples to the signal that went into a `cloak`, at its own level, plus noise.

    Each burst has a station tag, and each frame an snr_db tag. A lost frame becomes zeros, with a
    frame_lost tag that gives their number. Between bursts, and under a wrong key, it gives
    nothing.

    Parameters:
        key_file: The sender's.
        bandwidth: The sender's, as a fraction of the same sample rate, or "all".
        station: This end's number, from 1 to 255, whose own frames it then drops; or 0 for none.
        version: Of the frame. Give 1 for a recording from release 0.2.0.
    """

    def __new__(
        cls, key_file: str | Path, bandwidth: Any, station: int = 0, version: int = VERSION
    ) -> Any:
        if version == VERSION:
            return super().__new__(cls)
        if version != 1:
            raise ValueError(f"the frame's version must be 1 or {VERSION}, got {version!r}")
        from .first_uncloak import first_uncloak

        return first_uncloak(key_file, bandwidth)

    def __init__(
        self, key_file: str | Path, bandwidth: float | str, station: int = 0, version: int = VERSION
    ) -> None:
        super().__init__(load_key(key_file).secret, native_bandwidth(bandwidth), station)

    def frames(self) -> int:
        """How many it has opened."""
        return self.counts().frames

    def frames_lost(self) -> int | None:
        """How many were sent while it listened, and did not open.

        It is None while a burst's next frame is overdue, since only a later one can tell.
        """
        counts = self.counts()
        return None if counts.is_overdue else counts.lost

    def rejected(self) -> int:
        """How many it found under this key that were too weak or damaged to open."""
        return self.counts().rejected

    def replayed(self) -> int:
        """How many it dropped because their sender's run had already come that far."""
        return self.counts().replayed

    def snr_db(self) -> float:
        """The SNR behind the unmixing in the last frame, or NaN before the first."""
        return self.counts().snr_db
