"""Masks and unmasks one frame.

The mix is phases, FFT, phases, FFT, phases, with the phases from ChaCha20. It is unitary, so it
costs no SNR. It would also keep a frame's energy, which is constant for PSK but not for QAM, so
each frame is scaled to one energy first, and the scale travels in the masked header.
"""

import secrets
import struct

import numpy as np

from ...link.frames import DATA
from ...phy.modulations import MODULATIONS, Modulation, find_modulation
from .frame import HEADER, KEYED_FORMAT, MASKED, NONCE_BYTES, despread, spread
from .keys import Key
from .mixing import mix, unmix

# The header names a modulation by its place here.
LINEAR = ("8PSK", "BPSK", "QPSK", "PAM4", "QAM16", "QAM64")
_HEADER_FIELDS = struct.Struct(">hH")  # level; modulation times 4,096 plus the symbol count
_LEVEL_STEP_DB = 0.005
_POWER_LIMIT = 1e16  # and its inverse: what the level field holds
# With one FFT, the spectrum's fourth moment would keep 1 / 2,432 of the symbols' kurtosis.
_FFTS = 2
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
    frame[KEYED_FORMAT.masked_slots] = mix(block, key, nonce, _FFTS)
    return frame


def unmask(frame: np.ndarray, key: Key) -> tuple[np.ndarray, Modulation] | None:
    """The symbols and their modulation, or None if the frame is not under this key."""
    block = unmix(frame[KEYED_FORMAT.masked_slots], key, KEYED_FORMAT.nonce_in(frame), _FFTS)
    header, gain = despread(block[:HEADER])
    level, contents = _HEADER_FIELDS.unpack(header)
    index, count = divmod(contents, 1 << 12)
    # Against the block's own level, so that loud noise cannot pass for a header.
    is_header = gain > _MIN_HEADER_GAIN * np.sqrt(np.vdot(block, block).real / MASKED)
    if not is_header or index >= len(LINEAR) or not 0 < count <= DATA:
        return None
    scale = np.float32(10 ** (level * _LEVEL_STEP_DB / 20))
    return block[HEADER : HEADER + count] * scale, MODULATIONS[LINEAR[index]]
