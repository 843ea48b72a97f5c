"""Puts one frame's bins behind the key, and takes them out again."""

import math
import secrets
import struct
import zlib
from dataclasses import dataclass

import numpy as np

from ..keyed.frame import NONCE_BYTES, despread, spread
from ..keyed.keys import Key
from ..keyed.mixing import mix, unmix
from .band import LEAST_POWER, energy
from .frame import HEADER_BYTES, MASKED_PLACES, PAYLOAD, VERSION, with_nonce

# A narrow input leaves one FFT with a slow envelope. After a second, that envelope's correlation
# still shows in the spectrum of the values' magnitudes. The third removes it.
FFTS = 3
SHAPE = 84, 140  # of the masked values. SciPy transforms two dimensions faster than one.
_FIELDS = struct.Struct(">Bh")  # 4 bits of version, 3 of age and 1 for a burst's end; the level
OLDEST = 7
_LEVEL_STEP_DB = 0.01  # which leaves an error of -70 dB
_SILENT, _FILLER = -32768, -32767  # the levels of a frame of zeros, and of one with no input at all
_MOST_POWER = 1e28

# A sender's nonces start anywhere and go up in equal steps. The step is odd, so none repeats
# before 2^96 frames, and it is the golden ratio's bits, so that every byte changes.
_NONCES = 1 << 8 * NONCE_BYTES
_STEP = 0x9E3779B97F4A7C15F39CC061
_INVERSE_STEP = pow(_STEP, -1, _NONCES)


def first_nonce() -> bytes:
    return secrets.token_bytes(NONCE_BYTES)


def next_nonce(nonce: bytes) -> bytes:
    return ((int.from_bytes(nonce, "big") + _STEP) % _NONCES).to_bytes(NONCE_BYTES, "big")


def frames_between(earlier: bytes, later: bytes) -> int:
    """How many frames one sender made between two. For two senders it is an enormous number."""
    difference = int.from_bytes(later, "big") - int.from_bytes(earlier, "big")
    return (difference * _INVERSE_STEP - 1) % _NONCES


@dataclass(frozen=True)
class Contents:
    bins: np.ndarray  # of the input's spectrum; their energy is its power. A filler has none.
    ends_burst: bool
    age: int  # frames that the sender made before this one, up to OLDEST


def seal(contents: Contents, key: Key, nonce: bytes) -> np.ndarray:
    """A flattened frame. Its energy is the same whatever the bins hold, silence included."""
    power = energy(contents.bins)
    if not power < _MOST_POWER:
        raise ValueError(f"the input's power is {power:.3g}, and the most is {_MOST_POWER:g}")
    if power < LEAST_POWER:  # the first phases make ones as good a filling as any
        level, scaled = _SILENT if len(contents.bins) else _FILLER, np.ones(PAYLOAD, np.complex64)
    else:
        level = round(10 * math.log10(power) / _LEVEL_STEP_DB)
        scaled = contents.bins * np.float32(math.sqrt(PAYLOAD / power))
    kind = VERSION << 4 | contents.age << 1 | contents.ends_burst
    header = _with_check(_FIELDS.pack(kind, level))
    frame = with_nonce(nonce)
    block = np.concatenate([scaled, spread(header)]).reshape(SHAPE)
    frame[MASKED_PLACES] = mix(block, key, nonce, FFTS).ravel()
    return frame


def unseal(masked: np.ndarray, key: Key, nonce: bytes) -> Contents | None:
    """What the masked values hold, or None if they are not under this key."""
    block = unmix(masked.reshape(SHAPE), key, nonce, FFTS).ravel()
    header, _ = despread(block[PAYLOAD:])
    kind, level = _FIELDS.unpack_from(header)
    # A wrong key passes both tests once in 2^28 frames.
    if header != _with_check(header[: _FIELDS.size]) or kind >> 4 != VERSION:
        return None
    scale = 0.0 if level == _SILENT else 10 ** (level * _LEVEL_STEP_DB / 20) / math.sqrt(PAYLOAD)
    bins = block[: 0 if level == _FILLER else PAYLOAD] * np.float32(scale)
    return Contents(bins, bool(kind & 1), kind >> 1 & OLDEST)


def _with_check(fields: bytes) -> bytes:
    return (fields + zlib.crc32(fields).to_bytes(4, "big"))[:HEADER_BYTES]
