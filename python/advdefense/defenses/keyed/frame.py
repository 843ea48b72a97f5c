"""The keyed frame, which is the same for all six modulations.

It has a QPSK preamble of 128 symbols, 88 pilots, 384 symbols of nonce and 2,432 masked ones. Those
are a header of 128, with the level, the modulation and the count of symbols, and 2,304 of data.

The operating system draws each nonce, which goes in the clear, spread among the masked symbols.
Once decoded it serves as pilots, since a receiver cannot make decisions on masked symbols.
"""

import numpy as np

from ...link.frames import DATA, FrameFormat, fixed_symbols
from ...phy.modulations import MODULATIONS

NONCE_BYTES, HEADER_BYTES = 12, 4
# Each byte is one of 256 random QPSK words. At this length they fail far more rarely than the
# payload does, even at the SNR of BPSK with the rate 1/2 code.
WORD = 32  # symbols
HEADER = HEADER_BYTES * WORD
MASKED = HEADER + DATA
_WORDS = fixed_symbols("gr-advdefense words 1", 256 * WORD, MODULATIONS["QPSK"]).reshape(256, WORD)
_WORD_COMPONENTS = np.ascontiguousarray(_WORDS.view(np.float32).T)


def spread(data: bytes) -> np.ndarray:
    return _WORDS[list(data)].ravel()


def despread(symbols: np.ndarray) -> tuple[bytes, float]:
    """The likeliest bytes, and the gain with which their words are present."""
    match = symbols.view(np.float32).reshape(-1, 2 * WORD) @ _WORD_COMPONENTS
    return match.argmax(1).astype(np.uint8).tobytes(), float(match.max(1).sum()) / len(symbols)


class _KeyedFormat(FrameFormat):
    def __init__(self) -> None:
        count = NONCE_BYTES * WORD
        super().__init__(MODULATIONS["QPSK"], MASKED + count, "keyed")
        chosen = np.arange(count) * len(self.slots) // count
        self.nonce_slots, self.masked_slots = self.slots[chosen], np.delete(self.slots, chosen)
        self.data_slots, self.word_slots, self.words = self.slots[:0], self.nonce_slots, _WORDS

    def with_nonce(self, nonce: bytes) -> np.ndarray:
        """A frame with zeros where the masked symbols go."""
        frame = self.known.copy()
        frame[self.nonce_slots] = spread(nonce)
        return frame

    def nonce_in(self, received: np.ndarray) -> bytes:
        return despread(received[self.nonce_slots])[0]


KEYED_FORMAT = _KeyedFormat()
