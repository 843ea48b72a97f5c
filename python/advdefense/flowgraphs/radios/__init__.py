"""The one seam to hardware: every call to gr-uhd and gr-soapy is in this package.

A driver is imported only when its device is named.
"""

import importlib

from gnuradio import gr

from .radio import DEFAULT_RATE, Radio, RadioSettings
from .soapy import open_soapy, soapy_flush
from .usrp import USRP_FLUSH, open_usrp

__all__ = [
    "DEFAULT_RATE",
    "Radio",
    "RadioSettings",
    "check_radio",
    "flush_of",
    "is_radio",
    "open_radio",
]

_DRIVERS = {"usrp": ("uhd", open_usrp), "soapy": ("soapy", open_soapy)}


def is_radio(name: str) -> bool:
    return name.partition(":")[0] in _DRIVERS


def flush_of(name: str) -> int:
    """The samples that push all others out of a sender's queue, known without opening it."""
    kind, _, arguments = name.partition(":")
    return USRP_FLUSH if kind == "usrp" else soapy_flush(arguments)


def check_radio(name: str, settings: RadioSettings) -> None:
    """Raise unless both a device and a frequency are named."""
    kind, _, arguments = name.partition(":")
    if not arguments.strip():  # with none, a driver would search the network and take any device
        example = "usrp:type=b200" if kind == "usrp" else "soapy:driver=lime"
        raise ValueError(f"name the device after {kind}:, as in {example}")
    if not settings.frequency:
        raise ValueError(f"{name} needs a frequency: give --freq, as in --freq 915M")


def open_radio(
    flowgraph: gr.top_block, name: str, settings: RadioSettings, transmit: bool
) -> Radio:
    """Open a radio, set it up, and check by reading back that it did as it was told.

    Args:
        flowgraph: Gets the device's block, and those that shift, flush and count for it.
        name: `usrp:ARGS` or `soapy:ARGS`.
        settings: What to set.
        transmit: True for a sink, False for a source.
    """
    check_radio(name, settings)
    kind, _, arguments = name.partition(":")
    module, open_device = _DRIVERS[kind]
    try:
        driver = importlib.import_module(f"gnuradio.{module}")
    except ImportError as error:
        raise RuntimeError(f"{name} needs gr-{module}, which is missing: {error}") from error
    try:
        return open_device(flowgraph, driver, arguments, settings, transmit)
    except (RuntimeError, ValueError, IndexError) as error:
        raise RuntimeError(f"cannot open {name}: {error}") from error
