"""The perturber ahead of liquid-dsp's receiver, whose QPSK header sets up a denser payload."""

import ctypes
from ctypes import CFUNCTYPE, byref, c_char_p, c_int, c_uint, c_void_p

import numpy as np
import pytest
from gnuradio import advdefense
from gnuradio.advdefense.phy import modem
from gnuradio.advdefense.phy.waveform import Waveform
from support import spr_db

PAYLOAD_BYTES, CRC_32, NO_CODE = 400, 6, 1
# After about one frame in 15 the receiver has a false alarm. In the shorter gap that runs into the
# next preamble, whose level it then misjudges by 2 to 5 dB. Only a clean signal has that margin.
LONG_GAP, SHORT_GAP = 1000, 400  # samples


@pytest.fixture(scope="module")
def liquid():
    try:
        library = ctypes.CDLL("libliquid.so.1")
    except OSError:
        pytest.skip("it needs liquid-dsp, which is Debian's libliquid1")
    library.flexframegen_create.restype = library.flexframesync_create.restype = c_void_p
    return library


def transmit(liquid, scheme, rng, frames=100, gap=LONG_GAP):
    settings = (c_uint * 4)(CRC_32, NO_CODE, NO_CODE, liquid.liquid_getopt_str2mod(scheme.encode()))
    bursts, silence = [], np.zeros(gap, np.complex64)
    for _ in range(frames):
        sender = c_void_p(liquid.flexframegen_create(byref(settings)))
        liquid.flexframegen_assemble(
            sender, c_char_p(rng.bytes(14)), c_char_p(rng.bytes(PAYLOAD_BYTES)), PAYLOAD_BYTES
        )
        samples = np.zeros(liquid.flexframegen_getframelen(sender), np.complex64)
        liquid.flexframegen_write_samples(sender, c_void_p(samples.ctypes.data), len(samples))
        liquid.flexframegen_destroy(sender)
        bursts += [silence, samples]
    return np.concatenate([*bursts, silence])


def frames_received(liquid, samples):
    good = []
    callback = CFUNCTYPE(c_int, c_void_p, c_int, c_void_p, c_uint, c_int)(
        lambda *fields: good.append(fields[-1]) or 0
    )
    receiver = c_void_p(liquid.flexframesync_create(callback, None))
    liquid.flexframesync_execute(receiver, c_void_p(samples.ctypes.data), len(samples))
    liquid.flexframesync_destroy(receiver)
    return sum(good)


@pytest.mark.parametrize(
    "scheme", ["bpsk", "qpsk", "psk8", "ask4", "qam16", "qam64", "apsk16", "apsk32"]
)
def test_at_most_two_frames_in_a_hundred_more_are_lost(scheme, liquid, rng):
    clean = transmit(liquid, scheme, rng)
    defended = advdefense.defend(clean, "auto" if scheme != "qam64" else "QAM64", 2)
    before, after = (frames_received(liquid, samples) for samples in (clean, defended))
    assert before >= 90 and after >= before - 2
    header = (
        modem.receive_filter(x[1000:1600], Waveform.named("QPSK", 2))[14::2]
        for x in (clean, defended)
    )
    assert spr_db(*header) < 14


@pytest.mark.parametrize("scheme", ["ask4", "qam16", "qam64"])
def test_close_frames_keep_to_that_on_average(scheme, liquid, rng):
    clean = transmit(liquid, scheme, rng, 600, SHORT_GAP)
    defended = advdefense.defend(clean, "auto", 2)
    assert frames_received(liquid, defended) >= frames_received(liquid, clean) - 12
