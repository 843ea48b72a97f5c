"""Masks and unmasks one frame.

The mix, in lib/keying, is unitary, so it costs no SNR. It would also keep a frame's energy,
which is constant for PSK but not for QAM, so each frame is scaled to one energy first, and the
scale travels in the masked header.
"""

import secrets
import struct

import numpy as np

from ...bindings.native_cloak import mix, unmix
from ...link.frames import DATA
from ...phy.modulations import MODULATIONS, Modulation, find_modulation
from . import first_mix
from .frame import HEADER, KEYED_FORMAT, MASKED, NONCE_BYTES, despread, spread
from .keys import Key

# The header names a modulation by its place here.
LINEAR = ("8PSK", "BPSK", "QPSK", "PAM4", "QAM16", "QAM64")
_HEADER_FIELDS = struct.Struct(">hH")  # level; modulation times 4,096 plus the symbol count
_LEVEL_STEP_DB = 0.005
_POWER_LIMIT = 1e16  # and its inverse: what the level field holds
_PURPOSE = "keyed 2 mix"  # of the subkey; 2 is the frame's version
_FIRST_FFTS = 2  # in version 1
_MIN_HEADER_GAIN = 0.55  # the right key gives 0.7 at 0 dB, and a wrong one 0.35 +- 0.03


def maskable(name: str) -> Modulation:
    modulation = find_modulation(name)
    if modulation.name not in LINEAR:
        cause = "FSK has no symbols to mix" if modulation.fsk_index else "its header cannot name it"
        raise ValueError(f"keyed mode refuses {modulation.name}: {cause}. Use {', '.join(LINEAR)}")
    return modulation


def mask(symbols: np.ndarray, modulation: Modulation, key: Key) -> np.ndarray:
    """A whole frame, under a fresh nonce, for up to 2,304 symbols."""
    power = np.vdot(symbols, symbols).real / len(symbols)
    if not 1 / _POWER_LIMIT < power < _POWER_LIMIT:
        raise ValueError(
            f"expected finite symbols that are not all zero, but their power is {power:.3g}"
        )
    level = round(10 * np.log10(power) / _LEVEL_STEP_DB)
    header = _HEADER_FIELDS.pack(level, LINEAR.index(modulation.name) << 12 | len(symbols))
    # Padding of ones is as good as any: the first phases make it random.
    padding = np.ones(DATA - len(symbols), np.complex64)
    block = np.concatenate([spread(header), symbols * np.float32(power**-0.5), padding])

    nonce = secrets.token_bytes(NONCE_BYTES)
    frame = KEYED_FORMAT.with_nonce(nonce)
    frame[KEYED_FORMAT.masked_slots] = mix(block, key.subkey(_PURPOSE), nonce)
    return frame


def unmask(frame: np.ndarray, key: Key) -> tuple[np.ndarray, Modulation] | None:
    """The symbols and their modulation, or None if the frame is not under this key."""
    masked, nonce = frame[KEYED_FORMAT.masked_slots], KEYED_FORMAT.nonce_in(frame)
    return _contents(unmix(masked, key.subkey(_PURPOSE), nonce)) or _contents(
        first_mix.unmix(masked, key, nonce, _FIRST_FFTS)
    )


def _contents(block: np.ndarray) -> tuple[np.ndarray, Modulation] | None:
    header, gain = despread(block[:HEADER])
    level, contents = _HEADER_FIELDS.unpack(header)
    index, count = divmod(contents, 1 << 12)
    # Against the block's own level, so that loud noise cannot pass for a header.
    is_header = gain > _MIN_HEADER_GAIN * np.sqrt(np.vdot(block, block).real / MASKED)
    if not is_header or index >= len(LINEAR) or not 0 < count <= DATA:
        return None
    scale = np.float32(10 ** (level * _LEVEL_STEP_DB / 20))
    return block[HEADER : HEADER + count] * scale, MODULATIONS[LINEAR[index]]
