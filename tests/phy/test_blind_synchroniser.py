import numpy as np
import pytest
import torch
from gnuradio.advdefense.phy import modem
from gnuradio.advdefense.phy.equalisation import acquire
from gnuradio.advdefense.phy.fading import delay
from gnuradio.advdefense.phy.synchronisation import BlindSynchroniser, timing_line
from gnuradio.advdefense.phy.waveform import Waveform
from support import signal


@pytest.mark.parametrize(("symbols", "sps"), [(400, 2), (401, 3), (512, 8), (300, 25)])
def test_it_finds_any_timing_and_carrier(symbols, sps, rng):
    sent = signal("QPSK", symbols * sps, sps, 0.35)
    expected = modem.receive_filter(sent, Waveform.named("QPSK", sps, 0.35))[::sps]
    late = delay(torch.from_numpy(sent), torch.tensor(rng.uniform(-0.45, 0.45, (6, 1)) * sps))
    carrier = np.exp(2j * np.pi * rng.integers(-60, 60, (6, 1)) * np.arange(len(sent)) / len(sent))
    heard = (late * torch.from_numpy(carrier)).to(torch.complex64)
    halves, _ = BlindSynchroniser(symbols, sps, 0.35).synchronise(heard)
    found, expected = acquire(halves)[4].symbols.numpy()[:, 6:-6], expected[6:-6]
    turn = np.exp(1j * np.angle(found.conj() @ expected))  # which no blind receiver can know
    assert np.abs(found * turn[:, None] - expected).max() < 0.15


def test_the_line_is_oerder_and_meyrs():
    filtered = modem.receive_filter(signal("QAM16", 8000), Waveform.named("QAM16"))[3:7003]
    plain = np.mean(np.abs(filtered) ** 2 * np.exp(-2j * np.pi * np.arange(7000) / 8))
    spectrum = torch.fft.fft(torch.from_numpy(filtered), norm="forward")
    assert timing_line(spectrum, 875).item() == pytest.approx(plain, rel=0.03)
