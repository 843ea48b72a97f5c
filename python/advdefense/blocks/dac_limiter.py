"""Keeps a signal inside a DAC's range."""

import numpy as np
from gnuradio import gr

DEFAULT_BACKOFF_DB = 12.0  # even Gaussian samples then clip less than once in 10^7
_FULL_SCALE = np.float32(32767 / 32768)  # some Soapy drivers wrap +1 around


class dac_limiter(gr.sync_block):
    """Lowers a unit-power signal by `backoff_db`, and clips and counts what still exceeds ±1."""

    def __init__(self, backoff_db: float = DEFAULT_BACKOFF_DB) -> None:
        gr.sync_block.__init__(self, "dac_limiter", [np.complex64], [np.complex64])
        self.set_backoff_db(backoff_db)
        self._clipped = 0

    def set_backoff_db(self, backoff_db: float) -> None:
        if not 0 <= backoff_db <= 100:
            raise ValueError(f"the back-off must be from 0 to 100 dB, got {backoff_db}")
        self._gain = np.float32(10 ** (-backoff_db / 20))

    def clipped(self) -> int:
        """Samples whose I or Q was clipped."""
        return self._clipped

    def work(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> int:
        values = np.multiply(inputs[0].view(np.float32), self._gain, outputs[0].view(np.float32))
        if max(values.max(), -values.min()) > _FULL_SCALE:
            self._clipped += int((np.abs(values) > _FULL_SCALE).reshape(-1, 2).any(1).sum())
            np.clip(values, -_FULL_SCALE, _FULL_SCALE, values)
        return len(inputs[0])
