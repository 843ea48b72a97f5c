"""The last block before a radio."""

from ..bindings import native_blocks
from .failure import Native


class dac_limiter(Native, native_blocks.dac_limiter):
    """Lowers a unit-power signal, and clips and counts what still exceeds ±1.

    If a UHD or Soapy sink reads its output, it also adds the zeros that push the signal out of
    the driver, when the input pauses and when it ends.

    Parameters:
        backoff_db: How far under full scale the signal's RMS lies, from 0 to 100 dB.
        length_tag: The key of the tag that holds a burst's length.
    """

    def __init__(
        self, backoff_db: float = native_blocks.DEFAULT_BACKOFF_DB, length_tag: str = "packet_len"
    ) -> None:
        super().__init__(backoff_db, length_tag)
