"""Counts a USRP's underruns and overflows."""

from typing import Any

import numpy as np
import pmt
from gnuradio import gr


class UnderrunCounter(gr.basic_block):
    """Takes a USRP sink's messages: (uhd_async_msg . {event_code: list of symbols, ...})."""

    def __init__(self) -> None:
        gr.basic_block.__init__(self, "underrun_counter", None, None)
        self.count = 0
        self.message_port_register_in(pmt.intern("events"))
        self.set_msg_handler(pmt.intern("events"), self.handle_event)

    def handle_event(self, message: Any) -> None:
        codes = pmt.dict_ref(pmt.cdr(message), pmt.intern("event_code"), pmt.PMT_NIL)
        names = ("underflow", "underflow_in_packet")
        self.count += any(pmt.list_has(codes, pmt.intern(name)) for name in names)


class OverflowCounter(gr.sync_block):
    """A USRP source tags rx_time on its first sample, and again after each overflow."""

    def __init__(self) -> None:
        gr.sync_block.__init__(self, "overflow_counter", [np.complex64], None)
        self.count = 0

    def work(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> int:
        tags = self.get_tags_in_window(0, 0, len(inputs[0]), pmt.intern("rx_time"))
        self.count += sum(tag.offset > 0 for tag in tags)
        return len(inputs[0])
