"""Counts a USRP's underruns, overflows and dropped packets."""

from typing import Any

import numpy as np
import pmt
from gnuradio import gr

from .failure import Fallible


class SinkEventCounter(Fallible, gr.basic_block):
    """Takes a USRP sink's messages: (uhd_async_msg . {event_code: list of symbols, ...})."""

    def __init__(self) -> None:
        gr.basic_block.__init__(self, "sink_event_counter", None, None)
        self._underruns = self._dropped_packets = 0
        self.message_port_register_in(pmt.intern("events"))
        self.set_msg_handler(pmt.intern("events"), self.handle_event)

    def underruns(self) -> int:
        """How often the device ran out of samples within a burst."""
        return self._underruns

    def dropped_packets(self) -> int:
        """How often packets went missing between the host and the device."""
        return self._dropped_packets

    def handle_event(self, message: Any) -> None:
        codes = pmt.dict_ref(pmt.cdr(message), pmt.intern("event_code"), pmt.PMT_NIL)

        def has(*names: str) -> bool:
            return any(pmt.list_has(codes, pmt.intern(name)) for name in names)

        self._underruns += has("underflow", "underflow_in_packet")
        self._dropped_packets += has("seq_error", "seq_error_in_burst")


class OverflowCounter(Fallible, gr.sync_block):
    """A USRP source tags rx_time on its first sample, and after each overflow or lost packet."""

    def __init__(self) -> None:
        gr.sync_block.__init__(self, "overflow_counter", [np.complex64], None)
        self._places: list[int] = []

    def overflows(self) -> int:
        return len(self._places)

    def places(self) -> list[int]:
        """The number of the first sample after each."""
        return sorted(self._places)

    def work(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> int:
        tags = self.get_tags_in_window(0, 0, len(inputs[0]), pmt.intern("rx_time"))
        self._places += [tag.offset for tag in tags if tag.offset > 0]
        return len(inputs[0])
