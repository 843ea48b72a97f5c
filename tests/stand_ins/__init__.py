"""Stand-ins for gr-uhd's and gr-soapy's blocks, which behave as their drivers' source does.

In this process, use `with installed(Air(path)) as devices`. For other processes, and for those
that they start in turn, pass `env=environment(Air(path))`.

`usrp:ANYTHING` is a B200, and `soapy:driver=lime` and `soapy:driver=hackrf` are those radios.
Nothing here keeps real time: a sender runs as fast as it is fed, and its queue is always full.
"""

import json
import os
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from pathlib import Path
from unittest import mock

from gnuradio import soapy, uhd

from .air import Air
from .soapy_radios import SoapySink, SoapySource
from .usrps import UsrpSink, UsrpSource

__all__ = ["Air", "environment", "installed"]


@contextmanager
def installed(air):
    """Replace the drivers' blocks. Gives the list of the devices opened, which grows."""
    devices = []

    def opener(kind):
        def open_device(*arguments, **keywords):
            devices.append(kind(air, *arguments, **keywords))
            return devices[-1]

        return open_device

    with ExitStack() as stack:
        for module, name, kind in (
            (uhd, "usrp_sink", UsrpSink),
            (uhd, "usrp_source", UsrpSource),
            (soapy, "sink", SoapySink),
            (soapy, "source", SoapySource),
        ):
            stack.enter_context(mock.patch.object(module, name, opener(kind)))
        yield devices


def environment(air):
    """An environment in which every Python process has the stand-ins installed."""
    here = Path(__file__).parent
    paths = [here / "site", here.parent, *filter(None, [os.environ.get("PYTHONPATH")])]
    return os.environ | {
        "PYTHONPATH": os.pathsep.join(map(str, paths)),
        "STAND_IN_AIR": json.dumps(asdict(air), default=str),
    }
