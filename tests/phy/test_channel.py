from dataclasses import replace

import numpy as np
import pytest
import torch
from gnuradio import advdefense
from gnuradio.advdefense.phy.channels import Channel
from gnuradio.advdefense.phy.fading import RicianChannel
from support import power, signal, through

QUIET = Channel(synchronised=True).at(150)


def both_forms(channel, sent):
    batched = channel.receive(torch.from_numpy(sent)[None], torch.Generator().manual_seed(4))
    return batched[0].numpy(), through(sent, advdefense.front_end(**channel.streaming(4)))


@pytest.mark.parametrize(
    ("settings", "delay"),
    [
        ({"gain_db": -20, "dc_offset": 0.01 - 0.02j}, -3),
        ({"clock_ppm": 500}, -3),
        ({"multipath": RicianChannel(4.0, (0.0, 1.8, 3.4), (0.0, -2.0, -10.0), 0.0)}, 5),
    ],
)
def test_the_batched_and_streaming_forms_agree(settings, delay):
    batched, streamed = both_forms(replace(QUIET, **settings), signal("QPSK", 4000))
    error = streamed[50 + delay : 3900 + delay] - batched[50:3900]
    assert power(error) < 1e-3 * power(batched)


def test_both_forms_have_the_stated_noise_and_carrier():
    channel = Channel(max_frequency_offset=0.01).at(10)
    assert [power(heard) for heard in both_forms(channel, np.zeros(50_000, np.complex64))] == (
        pytest.approx([0.1, 0.1], rel=0.03)
    )
    tones = both_forms(channel.at(150), np.ones(1000, np.complex64))
    batched, streamed = (np.angle(tone[101] / tone[100]) / (2 * np.pi) for tone in tones)
    assert 0 < abs(batched) < 0.01 and streamed == pytest.approx(0.01, rel=1e-3)
