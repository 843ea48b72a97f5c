"""The air between the stand-ins, and the analogue side of each."""

import fcntl
import os
import select
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pmt
from gnuradio import gr

NOMINAL_GAIN = 20.0  # dB at which a sender puts its samples on the air unchanged
_SIGNAL_DB = -12.0  # of a signal at the usual back-off, and the reference for the levels below
_BUFFER = 1 << 16  # samples


@dataclass
class Air:
    """One band, as wide as the sample rate, as cf32 samples in a file or a named pipe.

    With a file, run the sender first. With a pipe, run both at once. A receiver that finds no
    samples hears noise, and never ends.
    """

    path: Path
    frequency: float = 915e6  # Hz at the band's centre
    snr_db: float = 40.0  # per sample, from a sender at NOMINAL_GAIN
    leak_dbc: float = -20.0  # the sender's LO, and the receiver's DC
    error_hz: float = 4000.0  # how far the sender's frequency is off
    has_reference: bool = True  # whether anything is plugged into the external clock's input
    overflows: tuple = ()  # (first sample, count) for each run that the receiver drops
    lost_after: int | None = None  # samples, after which a receiver's cable is pulled
    spy_path: Path | None = (
        None  # a second way from the sender, to a radio with "spy" in its address
    )
    spy_loss_db: float = 0.0  # how much weaker that way is


def _tone(cycles, start, count):
    return np.exp(2j * np.pi * cycles * np.arange(start, start + count)).astype(np.complex64)


class FrontEnd:
    """A device's state. `lo` and `mixer` add up to the frequency that it is tuned to."""

    rate, lo, mixer, gain, clock = 1e6, 1e9, 0.0, 0.0, "internal"

    def is_locked(self):
        return self.clock != "internal" and self.air.has_reference

    def leak(self, hertz, start, count):
        if abs(hertz) >= self.rate / 2:
            return np.zeros(count, np.complex64)
        return 10 ** ((_SIGNAL_DB + self.air.leak_dbc) / 20) * _tone(
            hertz / self.rate, start, count
        )


class Sender(FrontEnd, gr.sync_block):
    """Radiates all but the last `queue` samples, in whole `buffer`s. `stop` discards the rest."""

    queue, buffer = 0, 1

    def __init__(self, air):
        gr.sync_block.__init__(self, "stand_in_sink", [np.complex64], None)
        self.air, self.radiated = air, 0

    def start(self):
        paths = filter(None, [self.air.path, self.air.spy_path])
        self._queued, self._files = bytearray(), [open(path, "wb") for path in paths]  # noqa: SIM115
        return True

    def stop(self):
        for file in self._files:
            with suppress(BrokenPipeError):
                file.close()
        return True

    def work(self, inputs, outputs):
        self._queued += inputs[0].tobytes()
        count = (len(self._queued) // 8 - self.queue) // self.buffer * self.buffer
        if count > 0:
            self._radiate(np.frombuffer(self._queued[: 8 * count], np.complex64))
            del self._queued[: 8 * count]
        return len(inputs[0])

    def _radiate(self, samples):
        lo, span = self.lo + self.air.error_hz - self.air.frequency, (self.radiated, len(samples))
        in_band = abs(lo + self.mixer) < self.rate / 2
        sent = in_band * samples * _tone((lo + self.mixer) / self.rate, *span) + self.leak(
            lo, *span
        )
        for file, loss in zip(self._files, (0, self.air.spy_loss_db), strict=False):
            with suppress(BrokenPipeError):  # a sender cannot tell that nobody listens
                level = 10 ** ((self.gain - NOMINAL_GAIN - loss) / 20)
                file.write(np.complex64(sent * level).tobytes())
        self.radiated += len(samples)


class Listener(FrontEnd, gr.sync_block):
    """Its gain changes nothing, since noise and signal would rise together."""

    tags_time = False

    def __init__(self, air):
        gr.sync_block.__init__(self, "stand_in_source", None, [np.complex64])
        self.set_min_output_buffer(0, _BUFFER)
        self.air, self._rng = air, np.random.default_rng(7)

    def start(self):
        path = self.air.spy_path if "spy" in self.address else self.air.path
        self._descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_CREAT)
        with suppress(OSError):  # a file has no size to set
            fcntl.fcntl(self._descriptor, fcntl.F_SETPIPE_SZ, 8 * _BUFFER)
        self._rest, self._position, self._after_gap = b"", 0, True
        return True

    def stop(self):
        os.close(self._descriptor)
        return True

    def work(self, inputs, outputs):
        runs = [(first, first + count) for first, count in self.air.overflows]
        edges = [edge - self._position for run in runs for edge in run if edge > self._position]
        samples = self._read(min([len(outputs[0]), _BUFFER, *edges]))
        start, count = self._position, len(samples)
        self._position += count
        if start > (self.air.lost_after or start):  # the driver times out, and says nothing
            return 0
        if any(first <= start < end for first, end in runs):
            self._after_gap = True
            return 0
        if count and self._after_gap and self.tags_time:
            stamp = pmt.to_pmt((int(start // self.rate), start / self.rate % 1))
            self.add_item_tag(0, self.nitems_written(0), pmt.intern("rx_time"), stamp)
            self._after_gap = False
        offset = self.air.frequency - self.lo - self.mixer
        noise = self._rng.standard_normal(2 * count, np.float32).view(np.complex64)
        outputs[0][:count] = (
            (abs(offset) < self.rate / 2) * samples * _tone(offset / self.rate, start, count)
            + self.leak(-self.mixer, start, count)
            + noise * 10 ** ((_SIGNAL_DB - self.air.snr_db - 3) / 20)
        )
        return count

    def _read(self, most):
        try:
            data = os.read(self._descriptor, 8 * most - len(self._rest))
        except BlockingIOError:  # a sender has the pipe open, and has not caught up
            select.select([self._descriptor], [], [], 0.05)
            return np.empty(0, np.complex64)
        if not data:
            time.sleep(0.01)
            return np.zeros(min(most, 8192), np.complex64)
        data = self._rest + data
        self._rest = data[len(data) // 8 * 8 :]
        return np.frombuffer(data, np.complex64, len(data) // 8)
