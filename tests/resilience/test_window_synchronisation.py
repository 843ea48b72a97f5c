from dataclasses import replace

import numpy as np
import pytest
import torch
from gnuradio.advdefense.phy import modem
from gnuradio.advdefense.phy.channels import unit_power
from gnuradio.advdefense.phy.equalisation import acquire
from gnuradio.advdefense.phy.waveform import Waveform
from gnuradio.advdefense.resilience.constellations import SYMMETRY, constellation_errors
from gnuradio.advdefense.resilience.windows import CLASSES, FADING, SYNCHRONISER, WINDOW, draw


@pytest.mark.parametrize("name", CLASSES)
@pytest.mark.parametrize("offset", [-0.022, 0.0, 0.0137])
def test_the_sent_symbols_come_back_through_an_echo(name, offset):
    waveform = Waveform.named(name, 8, 0.35)
    sent = modem.random_signal(waveform, (1, 2 * WINDOW), np.random.default_rng(3))[0]
    symbols = modem.receive_filter(sent, waveform)[256 + 8 :: 8][:128]
    echoed = np.convolve(sent, [1, 0, 0.5j])[256 + 7 :][:WINDOW]
    heard = echoed * np.exp(2j * np.pi * (offset * np.arange(WINDOW) + 0.3))
    halves, _ = SYNCHRONISER.synchronise(unit_power(torch.from_numpy(np.complex64([heard]))))
    lock = acquire(halves)[SYMMETRY[name]]
    found, symbols = lock.symbols[0, 4:-4].numpy(), symbols[4:-4]
    # Blind recovery leaves a turn of the constellation open, so compare magnitudes.
    match = abs(np.vdot(found, symbols)) / np.linalg.norm(found) / np.linalg.norm(symbols)
    assert match > 0.97


def test_the_matched_filter_agrees_with_the_modems():
    waveform = Waveform.named("QAM16", 8, 0.35)
    signal = modem.random_signal(waveform, (1, WINDOW), np.random.default_rng(0))
    expected = modem.receive_filter(signal, waveform)[:, ::8]
    assert (
        np.abs(SYNCHRONISER.matched_symbols(torch.from_numpy(signal)).numpy() - expected)[
            :, 6:-6
        ].max()
        < 0.03
    )


def test_the_fit_leaves_only_the_noise_that_theory_gives():
    windows, labels = draw(20, np.random.default_rng(0), replace(FADING.at(12), multipath=None))
    own = constellation_errors(windows).gather(1, labels[:, None])
    assert 10 * own.median().log10() == pytest.approx(-12 - 10 * np.log10(8), abs=1)
