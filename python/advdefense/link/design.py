"""Describes a frame, a waveform and a code to the link's C++ blocks."""

import numpy as np

from ..bindings import native_link
from ..phy import modem, pulses
from ..phy.codes import BLOCK_BITS, find_code
from ..phy.modulations import find_modulation
from ..phy.waveform import ContinuousPhase, Linear, Waveform
from . import frames
from .frames import FrameFormat

_DETECTOR_CUTOFF = 0.6  # cycles a symbol: about the band edge of every waveform
_DETECTOR_SPS = 4  # the least that keeps a preamble's peak within 1/8 symbol of a sample
_WHITENING_SEED = 0x5A3C


def is_carried(waveform: Waveform) -> bool:
    """Whether our receiver can synchronise to it."""
    is_binary_fsk = type(waveform) is ContinuousPhase and waveform.modulation.bits_per_symbol == 1
    return is_binary_fsk or type(waveform) is Linear


def frame_design(format: FrameFormat, waveform: Waveform) -> native_link.frame_design:
    """All that it takes to send frames of `format` in `waveform`, and to find them again."""
    is_fsk = waveform.constant_envelope
    if not is_carried(waveform):
        raise ValueError(
            f"the framed link does not carry {waveform.modulation.name}; it takes binary FSK, and "
            "constellations whose symbols are neither offset nor turned"
        )
    sps, preamble = waveform.sps, frames.preamble_samples(format, waveform)
    decimation = max(n for n in range(1, max(1, sps // _DETECTOR_SPS) + 1) if sps % n == 0)
    channel_taps = pulses.low_pass(pulses.symbol_times(sps), _DETECTOR_CUTOFF) / sps
    narrow = np.convolve(preamble, channel_taps, "same")[::decimation]
    later = pulses.advanced(np.pad(waveform.receive_taps, 1), 1 - sps / 2 % 1)
    return native_link.frame_design(
        modulation=waveform.modulation.name,
        sps=sps,
        known=format.known,
        preamble=frames.PREAMBLE,
        pilot_spacing=frames.PILOT_SPACING,
        data_slots=format.data_slots,
        word_slots=format.word_slots,
        words=format.words,
        word_length=format.words.shape[1],
        lead=frames.LEAD,
        trail=frames.TRAIL,
        transmit_taps=waveform.transmit_taps,
        envelope=frames.fsk_envelope(format.length, sps) if is_fsk else [],
        detector_lag=waveform.detector_lag if is_fsk else 0,
        receive_taps=waveform.receive_taps,
        half_symbol_taps=later[: len(waveform.receive_taps)],
        filtered_preamble=modem.receive_filter(preamble, waveform),
        channel_taps=channel_taps,
        decimation=decimation,
        preamble_steps=_phase_steps(narrow, sps // decimation),
    )


def _phase_steps(samples: np.ndarray, lag: int) -> np.ndarray:
    """The turn across each `lag` samples. It counts for less where the signal is weak."""
    steps = samples[lag:] * samples[:-lag].conj()
    steps = np.exp(1j * np.angle(steps)) * np.minimum(np.abs(steps), 0.5)
    return steps - steps.mean()  # so that a tone or silence does not correlate


def whitening(count: int) -> np.ndarray:
    """The sequence of x^15 + x + 1, which is added to each code block's bits."""
    bits = [_WHITENING_SEED >> place & 1 for place in range(15)]
    while len(bits) < count:
        bits.append(bits[-15] ^ bits[-14])
    return np.array(bits[:count], np.uint8)


def code_design(code_rate: str) -> native_link.block_code:
    code = find_code(code_rate)
    tables = (table.ravel() for table in code.trellis)
    return native_link.block_code(
        code.inputs, code.outputs, *tables, whitening(code.block_payload), BLOCK_BITS
    )


def points_of(modulation: str) -> tuple[complex, ...]:
    return find_modulation(modulation).points
