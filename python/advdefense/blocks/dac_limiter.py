"""Keeps a signal inside a DAC's range."""

from ..bindings import native_blocks
from .failure import Native


class dac_limiter(Native, native_blocks.dac_limiter):
    """Lowers a unit-power signal, and clips and counts what still exceeds ±1.

    Parameters:
        backoff_db: How far under full scale the signal's RMS lies, from 0 to 100 dB.
    """

    def __init__(self, backoff_db: float = native_blocks.DEFAULT_BACKOFF_DB) -> None:
        super().__init__(backoff_db)
