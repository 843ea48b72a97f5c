import numpy as np
import pytest
import torch
from gnuradio.advdefense.phy.fading import RicianChannel, delay
from scipy import special, stats

CHANNEL = RicianChannel(4.0, (0.0, 1.8, 3.4), (0.0, -2.0, -10.0), 2e-5)
POWERS = 10 ** (np.array(CHANNEL.gains_db) / 10) / (1 + 10**-0.2 + 0.1)


def seeded():
    return torch.Generator().manual_seed(1)


@pytest.mark.parametrize("path, k_factor", [(0, 4.0), (1, 0.0), (2, 0.0)])
def test_each_path_follows_rices_law(path, k_factor):
    magnitudes = CHANNEL.path_gains(4000, 2, seeded())[:, path, 0].abs()
    law = stats.rice(np.sqrt(2 * k_factor), scale=np.sqrt(POWERS[path] / (2 * k_factor + 2)))
    assert stats.kstest(magnitudes.numpy(), law.cdf).pvalue > 0.01


def test_scatter_decorrelates_as_clarke_says():
    gains = RicianChannel(0.0, (0.0,), (0.0,), 2e-4).path_gains(2000, 3000, seeded())[:, 0]
    lags = np.array([0, 700, 1900, 2999])
    correlation = (gains[:, lags] * gains[:, :1].conj()).mean(0).real
    assert correlation.numpy() == pytest.approx(special.j0(2 * np.pi * 2e-4 * lags), abs=0.06)


def test_a_tone_is_delayed_by_a_fraction_of_a_sample():
    times = torch.arange(64)
    late = delay(torch.exp(2j * np.pi * 5 / 64 * times), torch.tensor(1.8))
    assert torch.allclose(late, torch.exp(2j * np.pi * 5 / 64 * (times - 1.8)), atol=1e-4)


def test_an_impulse_comes_out_at_each_delay_with_that_paths_gain():
    channel = RicianChannel(4.0, (0.0, 3.0), (0.0, -2.0), 0.0)
    impulse = torch.eye(16, dtype=torch.complex64)[:1]
    expected = torch.zeros_like(impulse)
    expected[0, [0, 3]] = channel.path_gains(1, 16, seeded())[0, :, 0]
    assert torch.allclose(channel.fade(impulse, seeded()), expected, atol=1e-6)
