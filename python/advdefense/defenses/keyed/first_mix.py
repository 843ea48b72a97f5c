"""Undoes the mix of version 1 of the keyed and the cloaked frame, for old recordings.

It had random phases between plain FFTs, and took them from the key itself.
"""

import numpy as np
import scipy.fft
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms

from .keys import Key

_TURNS_BACK = np.exp(-2j * np.pi * np.arange(256) / 256).astype(np.complex64)


def unmix(block: np.ndarray, key: Key, nonce: bytes, ffts: int) -> np.ndarray:
    """Each of the `ffts` transforms ran over all of the block's dimensions."""
    # The library takes the 32-bit block counter and the 96-bit nonce as one value.
    cipher = Cipher(algorithms.ChaCha20(key.secret, bytes(4) + nonce), mode=None).encryptor()
    keystream = np.frombuffer(cipher.update(bytes((ffts + 1) * block.size)), np.uint8)
    first, *others = _TURNS_BACK.take(keystream).reshape(-1, *block.shape)
    for phases in reversed(others):
        block = scipy.fft.ifftn(block * phases, norm="ortho", overwrite_x=True)
    return block * first
