"""A LimeSDR and a HackRF, after gr-soapy's block_impl.cc, SoapyLMS7 and SoapyHackRF.

Neither reports an underrun or an overflow in any way that a program can read.
"""

from dataclasses import dataclass

import numpy as np
from gnuradio import soapy

from .air import Listener, Sender
from .signatures import accepts, standing_for

_SINK, _SOURCE = soapy.sink, soapy.source


@dataclass(frozen=True)
class _Model:
    rates: list  # (lowest, highest) of each range
    band: tuple  # Hz
    mixer_reach: float  # Hz to either side; 0 if it has no digital mixer
    gains: tuple  # dB
    antennas: tuple
    clocks: tuple
    queue: int  # samples
    buffer: int  # samples; one that is not full is never sent


_MODELS = {
    "lime": _Model(
        rates=[(1e5, 61.44e6)],
        band=(30e6, 3.8e9),
        mixer_reach=16e6,
        gains=(-12, 61),
        antennas=("BAND1", "BAND2", "LNAW"),
        clocks=("internal", "external"),
        queue=4_194_304,
        buffer=1020,
    ),
    "hackrf": _Model(
        rates=[(rate * 1e6, rate * 1e6) for rate in range(1, 21)],
        band=(0, 7.25e9),
        mixer_reach=0,
        gains=(0, 61),
        antennas=("TX/RX",),
        clocks=(),
        queue=(15 + 4) * 131_072,
        buffer=131_072,
    ),
}


@standing_for(_SINK)
class _Soapy:
    def _open(self, real, arguments):
        assert accepts(real.__init__, arguments)
        self.address = arguments[0]
        driver = dict(pair.split("=") for pair in self.address.split(","))["driver"]
        if driver not in _MODELS:
            raise RuntimeError("SoapySDR::Device::make() no match")
        self.model = _MODELS[driver]
        self.queue, self.buffer = self.model.queue, self.model.buffer
        self.antenna, self.bandwidth = self.model.antennas[0], 1.4e6

    def get_sample_rate_range(self, channel):
        return [soapy.range_t(*span) for span in self.model.rates]

    def set_sample_rate(self, channel, rate):
        if not any(lowest <= rate <= highest for lowest, highest in self.model.rates):
            raise ValueError(f"Unsupported sample rate ({rate})")
        self.rate = rate

    def get_sample_rate(self, channel):
        return self.rate

    def list_frequencies(self, channel):
        return ["RF", "BB"] if self.model.mixer_reach else ["RF"]

    def get_frequency_range(self, channel, name="RF"):
        reach = self.model.mixer_reach
        return [soapy.range_t(*(self.model.band if name == "RF" else (-reach, reach)))]

    def set_frequency(self, channel, *arguments):
        *name, frequency = arguments
        if name and name[0] not in self.list_frequencies(0):
            raise ValueError(f"Channel 0 does not support frequency {name[0]}")
        reach = self.model.mixer_reach
        if name != ["BB"]:  # a Lime clips; a HackRF only logs, and reads back what it was given
            self.lo = float(np.clip(frequency, *self.model.band)) if reach else frequency
        if name != ["RF"]:
            self.mixer = float(np.clip(frequency if name else frequency - self.lo, -reach, reach))

    def get_frequency(self, channel, name=None):
        return {"RF": self.lo, "BB": self.mixer, None: self.lo + self.mixer}[name]

    def get_bandwidth_range(self, channel):
        return [soapy.range_t(1.4e6, 130e6)]

    def set_bandwidth(self, channel, bandwidth):
        self.bandwidth = bandwidth

    def get_bandwidth(self, channel):
        return self.bandwidth

    def has_gain_mode(self, channel):
        return False

    def list_gains(self, channel):
        return ["VGA", "AMP"]

    def get_gain_range(self, channel):
        return soapy.range_t(*self.model.gains)

    def set_gain(self, channel, gain):
        if self.model.gains[0] <= gain <= self.model.gains[1]:  # otherwise gr-soapy only logs
            self.gain = float(int(gain))

    def get_gain(self, channel, stage=None):
        amplifier = 14.0 * (self.model is _MODELS["hackrf"] and self.gain > 51)
        stages = {"VGA": self.gain - amplifier, "AMP": amplifier}
        if isinstance(self, Listener):
            stages["AMP"] *= -1
        return stages[stage] if stage else sum(stages.values())

    def set_antenna(self, channel, name):
        if name not in self.model.antennas:
            raise ValueError(f"Antenna {name} at channel 0 is not supported")
        self.antenna = name

    def get_antenna(self, channel):
        return self.antenna

    def set_clock_source(self, source):
        if source not in self.model.clocks:
            raise ValueError(f"Invalid clock source ({source})")
        self.clock = source

    def get_clock_source(self):
        return self.clock if self.model.clocks else ""

    def list_sensors(self):
        return []  # neither has one for the lock to a reference

    def read_sensor(self, name):
        return self.is_locked()

    def set_length_tag_name(self, name):
        """It marks the ends of bursts, for which neither driver empties its queue."""


class SoapySink(_Soapy, Sender):
    def __init__(self, air, *arguments):
        Sender.__init__(self, air)
        self._open(_SINK, arguments)


class SoapySource(_Soapy, Listener):
    def __init__(self, air, *arguments):
        Listener.__init__(self, air)
        self._open(_SOURCE, arguments)
