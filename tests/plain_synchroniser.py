"""The plain NumPy reference for lib/link/frame_recovery.cc and lib/link/frame_equaliser.cc."""

from dataclasses import dataclass

import numpy as np
import scipy.fft
from gnuradio.advdefense.link.frames import PILOT_SPACING, PREAMBLE, FrameFormat, preamble_samples
from gnuradio.advdefense.phy import modem
from gnuradio.advdefense.phy.pulses import SPAN
from gnuradio.advdefense.phy.waveform import Waveform
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import uniform_filter1d
from scipy.signal import upfirdn

MARGIN = 14  # symbols that the filters and the search need on each side of a frame
_SEARCH = 1.5  # symbols either way around a detection
# Of the preamble's correlation, squared. Noise and data reach 0.15; a frame at 0 dB gives 0.45.
_MIN_MATCH = 0.22
_MIN_FSK_AGREEMENT = 0.77  # 6 standard deviations above chance
_REACH = 8  # equaliser taps on each side, half a symbol apart
_PILOT_PHASE_WINDOW, _DATA_PHASE_WINDOW = 20 * PILOT_SPACING, 160  # symbols that count
_FSK_TIMING_SEGMENTS = 8
_DERIVATIVE = np.array([1, -8, 0, 8, -1], np.float32) / 12


@dataclass(frozen=True)
class _Acquisition:
    shift: int  # samples from the detection to the centre of the first symbol
    frequency: float  # cycles a sample


class Synchroniser:
    """Its inputs start `MARGIN` symbols before the centre of a frame's first symbol."""

    def __init__(self, format: FrameFormat, waveform: Waveform) -> None:
        self.format, self.waveform = format, waveform
        self.margin = MARGIN * waveform.sps
        self.samples_needed = format.length * waveform.sps + 2 * self.margin
        self._taps = waveform.receive_taps.astype(np.complex64)
        self._preamble = modem.receive_filter(preamble_samples(format, waveform), waveform)

    def synchronise(self, samples: np.ndarray) -> np.ndarray | None:
        """The frame's symbols at unit gain, or None if no frame starts here.

        For FSK the real part of a symbol has the bit's sign.
        """
        found = self._acquire(samples)
        if found is None:
            return None
        carrier = _rotation(-found.frequency, len(samples))
        baseband, first = _centred(samples) * carrier, self.margin + found.shift
        if self.waveform.constant_envelope:
            symbols = self._recover_fsk(baseband, first)
            # Half of GFSK's power is in two tones, which match any preamble, so check its bits.
            agreement = np.mean((symbols * self.format.known)[:PREAMBLE].real > 0)
            return symbols if agreement > _MIN_FSK_AGREEMENT else None
        sps = self.waveform.sps
        start = first - (_REACH + 2) * sps // 2 - SPAN * sps // 2
        halves = upfirdn(self._taps.real, baseband[start:], down=sps // 2)[2 * SPAN :]
        return self._equalise(halves, carrier[first::sps][: self.format.length])

    def _acquire(self, samples: np.ndarray) -> _Acquisition | None:
        """Search time and frequency for the preamble; None if it is not there."""
        sps, length = self.waveform.sps, len(self._preamble)
        reach = int(_SEARCH * sps)
        head = _centred(samples[: length + 2 * self.margin])
        filtered = np.convolve(head, self._taps, "same")[self.margin - reach :]
        shifted = sliding_window_view(filtered[: length + 2 * reach], length)
        by_symbol = (shifted * self._preamble.conj()).reshape(-1, PREAMBLE, sps).sum(2)
        match = np.abs(scipy.fft.fft(by_symbol, 8 * PREAMBLE)) ** 2
        row, peak = np.unravel_index(match.argmax(), match.shape)
        energy = (
            np.vdot(shifted[row], shifted[row]).real * np.vdot(self._preamble, self._preamble).real
        )
        if row in (0, 2 * reach) or not match[row, peak] > _MIN_MATCH * energy:
            return None
        return _Acquisition(int(row) - reach, float(np.fft.fftfreq(8 * PREAMBLE, sps)[peak]))

    def _equalise(self, halves: np.ndarray, dc: np.ndarray) -> np.ndarray:
        """Least squares on the known symbols, and then twice on the decided ones too."""
        format = self.format
        rows = sliding_window_view(halves, 2 * _REACH + 5)[::2][: format.length].copy()
        taps, time = rows[:, 2:-2], np.linspace(-1, 1, format.length, dtype=np.float32)
        weights = _fit(taps[:PREAMBLE], format.known[:PREAMBLE], ridge=3e-3)
        symbols = taps @ weights

        spectrum = np.abs(scipy.fft.fft(symbols * format.known.conj(), 1 << 15))
        frequencies = np.fft.fftfreq(len(spectrum), 1)
        peak = (spectrum * (np.abs(frequencies) < 0.25 / PILOT_SPACING)).argmax()
        turn = _rotation(-frequencies[peak], format.length)
        symbols = symbols * turn

        for round in range(3):
            sent = _decide(format, symbols) if round else format.known
            is_used = sent != 0
            window = _DATA_PHASE_WINDOW / is_used.mean() if round else _PILOT_PHASE_WINDOW
            drift = uniform_filter1d(symbols * sent.conj(), int(window), mode="constant")
            turn = turn * drift.conj() / np.maximum(np.abs(drift), 1e-9)
            # A clock offset moves the sampling instant steadily: add the slope, growing in time.
            slope = rows @ np.convolve(weights, _DERIVATIVE)
            regressors = np.column_stack([taps, time * slope, dc]) * turn[:, None]
            solution = _fit(regressors[is_used], sent[is_used], ridge=1e-4)
            weights, symbols = solution[:-2], regressors @ solution
            # Least squares shrinks a noisy signal, which would bias QAM's decisions.
            symbols *= np.vdot(sent, sent) / (np.vdot(sent, symbols) or 1)
        return symbols

    def _recover_fsk(self, baseband: np.ndarray, first: int) -> np.ndarray:
        """Detection needs no carrier phase. Timing is a line through the eye's widest openings."""
        waveform, count = self.waveform, self.format.length
        filtered = np.convolve(baseband, self._taps, "same")
        soft = modem.detect(filtered, waveform, np.arange(len(filtered) - waveform.sps))
        centres = first + waveform.sps * np.arange(count)
        shifts = np.linspace(-3, 3, 25) * waveform.sps / 8

        def sample(values: np.ndarray, times: np.ndarray) -> np.ndarray:
            whole = times.astype(int)
            return values[whole] + (times - whole) * (values[whole + 1] - values[whole])

        usable = count - count % _FSK_TIMING_SEGMENTS
        eye = np.abs(sample(soft.real, centres[:usable] + shifts[:, None]))
        eye = eye.reshape(len(shifts), _FSK_TIMING_SEGMENTS, -1)
        opening = eye.mean(2) ** 2 / np.maximum((eye**2).mean(2), 1e-30)
        # Every line from one shift at the start to one at the end, up to about 150 ppm.
        starts, ends = (grid.ravel() for grid in np.indices((len(shifts), len(shifts))))
        middles = (np.arange(_FSK_TIMING_SEGMENTS) + 0.5) / _FSK_TIMING_SEGMENTS
        paths = np.rint(starts[:, None] + (ends - starts)[:, None] * middles).astype(int)
        scores = opening[paths, np.arange(_FSK_TIMING_SEGMENTS)].sum(1)
        best = np.where(np.abs(ends - starts) <= 12, scores, 0).argmax()
        symbols = sample(
            soft, centres + np.linspace(shifts[starts[best]], shifts[ends[best]], count)
        )
        return (symbols / max(np.abs(symbols).mean(), 1e-30)).astype(np.complex64)


def _centred(samples: np.ndarray) -> np.ndarray:
    """With the DC offset removed, and at a level where squares cannot overflow or vanish."""
    samples = samples - samples.mean()
    return samples / np.maximum(np.abs(samples.view(np.float32)).max(), np.float32(1e-30))


def _rotation(frequency: float, count: int) -> np.ndarray:
    phase = (2 * np.pi * (frequency * np.arange(count) % 1)).astype(np.float32)
    return np.stack([np.cos(phase), np.sin(phase)], 1).view(np.complex64)[:, 0]


def _fit(regressors: np.ndarray, target: np.ndarray, ridge: float) -> np.ndarray:
    adjoint = regressors.conj().T
    gram = (adjoint @ regressors).astype(np.complex128)
    gram[np.diag_indices_from(gram)] += ridge * gram.diagonal() + 1e-12
    return np.linalg.solve(gram, adjoint @ target).astype(np.complex64)


def _decide(format, symbols):
    heard = symbols[format.word_slots].reshape(-1, 1, format.words.shape[1])
    sent = format.known.copy()
    sent[format.word_slots] = format.words[
        (abs(heard - format.words) ** 2).sum(2).argmin(1)
    ].ravel()
    return sent
