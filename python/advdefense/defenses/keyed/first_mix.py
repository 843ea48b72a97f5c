"""Undoes the mix of version 1 of the keyed and the cloaked frame, for old recordings.

It had random phases between plain FFTs, and took them from the key itself.
"""

import numpy as np
import scipy.fft

from ...bindings.native_cloak import keystream
from .keys import Key

_TURNS_BACK = np.exp(-2j * np.pi * np.arange(256) / 256).astype(np.complex64)


def unmix(block: np.ndarray, key: Key, nonce: bytes, ffts: int) -> np.ndarray:
    """Each of the `ffts` transforms ran over all of the block's dimensions."""
    turns = np.frombuffer(keystream(key.secret, nonce, (ffts + 1) * block.size), np.uint8)
    first, *others = _TURNS_BACK.take(turns).reshape(-1, *block.shape)
    for phases in reversed(others):
        block = scipy.fft.ifftn(block * phases, norm="ortho", overwrite_x=True)
    return block * first
