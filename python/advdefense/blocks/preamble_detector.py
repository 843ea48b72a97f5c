"""Finds frame starts with stock blocks, at any level, frequency offset and DC offset."""

from contextlib import suppress

import numpy as np
from gnuradio import analog, blocks, digital, filter, gr

from ..link.frames import PREAMBLE, FrameFormat, preamble_samples
from ..phy import pulses
from ..phy.waveform import Waveform

TAG = "corr_start"
_CUTOFF = 0.6  # cycles a symbol; suits all eight modulations
_DC_SYMBOLS = 64
# The share of a perfect correlation that is worth a closer look. It is low, because a missed
# frame is lost while a false alarm only costs time.
_THRESHOLD = 0.27


class PreambleDetector(gr.hier_block2):
    """Its output has the input's rate and carries only tags, each `delay` samples late.

    It correlates the phase step from one symbol to the next, which a frequency offset only turns.
    """

    def __init__(self, format: FrameFormat, waveform: Waveform) -> None:
        signature = gr.io_signature(1, 1, gr.sizeof_gr_complex)
        gr.hier_block2.__init__(self, "preamble_detector", signature, signature)
        sps = waveform.sps
        self._decimation = sps // 4 if sps % 4 == 0 else 1
        self._lag = lag = sps // self._decimation
        self._taps = pulses.low_pass(pulses.symbol_times(sps), _CUTOFF) / sps
        self._correlator = digital.corr_est_cc(
            self._template(format, waveform), lag, 0, _THRESHOLD**2, digital.THRESHOLD_ABSOLUTE
        )
        dc_blocker = filter.dc_blocker_cc(_DC_SYMBOLS * lag, False)
        narrow = filter.fir_filter_ccf(self._decimation, self._taps.tolist())
        step = blocks.multiply_conjugate_cc()
        self.connect(self, narrow, dc_blocker, step)
        self.connect(dc_blocker, blocks.delay(gr.sizeof_gr_complex, lag), (step, 1))
        self.connect(
            step,
            blocks.complex_to_arg(),
            analog.phase_modulator_fc(1.0),
            self._correlator,
            blocks.repeat(gr.sizeof_gr_complex, self._decimation),
            self,
        )
        narrow.set_tag_propagation_policy(gr.TPP_DONT)
        # From the centre of the preamble's first symbol: the filter, DC blocker and correlator.
        self.delay = len(self._taps) // 2 + self._decimation * (
            _DC_SYMBOLS * lag - 1 + PREAMBLE * lag - 1
        )

    def set_format(self, format: FrameFormat, waveform: Waveform) -> None:
        # Unlike the constructor, set_symbols takes filter taps. On a running block it raises
        # once it has set them, before it scales the threshold.
        with suppress(ValueError):
            self._correlator.set_symbols(np.conj(self._template(format, waveform))[::-1].tolist())
        self._correlator.set_threshold(_THRESHOLD**2)

    def _template(self, format: FrameFormat, waveform: Waveform) -> list[complex]:
        narrow = np.convolve(preamble_samples(format, waveform), self._taps, "same")
        narrow = narrow[:: self._decimation]
        steps = narrow[self._lag :] * narrow[: -self._lag].conj()
        steps = np.exp(1j * np.angle(steps)) * np.minimum(np.abs(steps), 0.5)
        steps -= steps.mean()  # so that a tone or silence does not correlate
        # Scaled so that a perfect match of unit-magnitude steps gives the template's energy.
        steps *= np.abs(steps).sum() / np.vdot(steps, steps).real
        return steps.tolist()
