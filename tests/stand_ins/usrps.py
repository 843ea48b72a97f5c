"""A B200, after gr-uhd's usrp_sink_impl.cc and usrp_source_impl.cc, and UHD's multi_usrp.cpp."""

import numpy as np
import pmt
from gnuradio import uhd

from .air import Listener, Sender
from .signatures import accepts, standing_for

_SINK, _SOURCE = uhd.uhd_python.usrp_sink, uhd.uhd_python.usrp_source
_MASTER_CLOCK = 32e6


@standing_for(_SINK)
class _Usrp:
    """UHD takes the nearest rate, frequency and gain that it can, and carries on."""

    antenna = "TX/RX"

    def set_samp_rate(self, rate):
        self.rate = _MASTER_CLOCK / float(np.clip(round(_MASTER_CLOCK / rate), 1, 512))

    def get_samp_rate(self):
        return self.rate

    def get_clock_rate(self, mboard=0):
        return _MASTER_CLOCK

    def get_bandwidth(self, channel=0):
        return 56e6

    def set_center_freq(self, request, channel=0):
        if isinstance(request, (int, float)):
            request = uhd.tune_request(request)
        is_manual = request.rf_freq_policy == request.policy_t.POLICY_MANUAL
        self.lo = float(np.clip(request.rf_freq if is_manual else request.target_freq, 50e6, 6e9))
        reach = _MASTER_CLOCK / 2
        self.mixer = float(np.clip(request.target_freq - self.lo, -reach, reach))
        result = uhd.tune_result_t()
        result.actual_rf_freq = self.lo
        return result

    def get_center_freq(self, channel=0):
        return self.lo + self.mixer

    def get_gain_range(self, channel=0):
        return uhd.meta_range_t(0.0, 76.0, 1.0)

    def set_gain(self, gain, channel=0):
        self.gain = self.get_gain_range().clip(gain, True)

    def get_gain(self, channel=0):
        return self.gain

    def set_antenna(self, name, channel=0):
        if name not in ("TX/RX", "RX2"):
            raise RuntimeError(f"ValueError: Invalid antenna option {name}")
        self.antenna = name

    def get_antenna(self, channel=0):
        return self.antenna

    def set_clock_source(self, source, mboard=0):
        self.clock = source

    def get_clock_source(self, mboard):
        return self.clock

    def get_mboard_sensor_names(self, mboard=0):
        return ["ref_locked"]

    def get_mboard_sensor(self, name, mboard=0):
        return uhd.sensor_value_t("Ref", self.is_locked(), "locked", "unlocked")

    def get_sensor_names(self, channel=0):
        return ["lo_locked"]

    def get_sensor(self, name, channel=0):
        return uhd.sensor_value_t("LO", True, "locked", "unlocked")

    def set_time_unknown_pps(self, time):
        pass


class UsrpSink(_Usrp, Sender):
    queue = 262_144  # an N210's, which is the longer. It is lost if the device closes at once.

    def __init__(self, air, *arguments):
        assert accepts(_SINK.__init__, arguments)
        Sender.__init__(self, air)
        self.address = arguments[0]
        self.message_port_register_out(pmt.intern("async_msgs"))

    def report(self, code):
        """Publish an event, such as "underflow"."""
        fields = pmt.dict_add(
            pmt.make_dict(), pmt.intern("event_code"), pmt.list1(pmt.intern(code))
        )
        message = pmt.cons(pmt.intern("uhd_async_msg"), fields)
        self.message_port_pub(pmt.intern("async_msgs"), message)


class UsrpSource(_Usrp, Listener):
    tags_time = True

    def __init__(self, air, *arguments):
        assert accepts(_SOURCE.__init__, arguments)
        Listener.__init__(self, air)
        self.address = arguments[0]
