"""The keyed unitary mix that the mask and the cloak share: random phases between FFTs."""

import math

import numpy as np
import scipy.fft
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms

from .keys import Key

_PHASES = np.exp(2j * np.pi * np.arange(256) / 256).astype(np.complex64)


def mix(block: np.ndarray, key: Key, nonce: bytes, ffts: int) -> np.ndarray:
    """Turn each complex64 value by a keyed phase, before and after each of `ffts` transforms.

    A transform runs over all of the block's dimensions, so each output takes from every input.
    """
    first, *others = _phases(key, nonce, ffts + 1, block.shape, _PHASES)
    block = block * first
    for phases in others:
        block = scipy.fft.fftn(block, norm="ortho", overwrite_x=True) * phases
    return block


def unmix(block: np.ndarray, key: Key, nonce: bytes, ffts: int) -> np.ndarray:
    """The inverse of `mix`. White noise stays white, at the same power."""
    first, *others = _phases(key, nonce, ffts + 1, block.shape, _PHASES.conj())
    for phases in reversed(others):
        block = scipy.fft.ifftn(block * phases, norm="ortho", overwrite_x=True)
    return block * first


def _phases(
    key: Key, nonce: bytes, count: int, shape: tuple[int, ...], table: np.ndarray
) -> np.ndarray:
    # The library takes the 32-bit block counter and the 96-bit nonce as one value.
    cipher = Cipher(algorithms.ChaCha20(key.secret, bytes(4) + nonce), mode=None).encryptor()
    keystream = np.frombuffer(cipher.update(bytes(count * math.prod(shape))), np.uint8)
    return table.take(keystream).reshape(count, *shape)
