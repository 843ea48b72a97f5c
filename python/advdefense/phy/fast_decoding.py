"""The hard-decision receiver in vectorised C++. `codes` and `modem` hold its plain references."""

from functools import cache

import numpy as np

from ..bindings.native_kernels import batch_viterbi, slice_to_bits
from .codes import TAIL_BITS, Code
from .modulations import Modulation


@cache
def _decoder(code: Code) -> batch_viterbi:
    return batch_viterbi(code.inputs, code.outputs, *(table.ravel() for table in code.trellis))


def decode(code: Code, coded: np.ndarray) -> np.ndarray:
    """Bit for bit `code.decode(coded)`. It decodes up to 64 blocks in the time of one."""
    return _decoder(code).decode(coded)[:, :-TAIL_BITS]


def slice_symbols(symbols: np.ndarray, modulation: Modulation) -> np.ndarray:
    """As `modem.slice_symbols`."""
    return slice_to_bits(symbols, modulation.points)
