"""A BER with an interval that allows for the bursts in which a Viterbi decoder errs."""

from typing import Any

import numpy as np

from ..statistics import wilson_interval

_SEGMENT = 128  # bits: several times a burst, so segments are close to independent


class ErrorCount:
    def __init__(self) -> None:
        self._wrong = np.empty(0, bool)

    def add(self, wrong_bits: np.ndarray) -> None:
        self._wrong = np.concatenate([self._wrong, wrong_bits])

    @property
    def errors(self) -> int:
        return int(self._wrong.sum())

    def reading(self) -> dict[str, Any]:
        """Wilson's 95% interval, for as many independent bits as would vary as much as these do.

        With no error there is no burst to measure, and the bound is that of independent bits.
        """
        bits, errors = len(self._wrong), self.errors
        ber = errors / bits
        segments = self._wrong[: bits - bits % _SEGMENT].reshape(-1, _SEGMENT).sum(1)
        inflation = 1.0
        if 0 < errors < bits and len(segments):
            inflation = max(1.0, segments.var() / (_SEGMENT * ber * (1 - ber)))
        independent_errors = max(1, round(errors / inflation)) if errors else 0
        independent_bits = round(independent_errors / ber) if errors else bits
        low, high = wilson_interval(independent_errors, independent_bits)
        return {"ber": ber, "ber_low": low, "ber_high": high, "errors": errors, "bits": bits}
