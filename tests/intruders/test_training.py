from dataclasses import replace

import numpy as np
import pytest
import torch
from gnuradio import digital
from gnuradio.advdefense.intruders.architectures import build_network
from gnuradio.advdefense.intruders.model_files import load_classifier
from gnuradio.advdefense.intruders.training import take_weights
from gnuradio.advdefense.phy.air import AIR
from gnuradio.advdefense.phy.conditions import FIELD
from gnuradio.advdefense.phy.modulations import ALL_CLASSES, MODULATIONS
from support import call, clean_confusion, noise, power, through


@pytest.mark.parametrize("conditions", [FIELD, AIR], ids=["field", "air"])
def test_gfsk_keeps_clear_of_gmsk_only_when_both_are_classes(conditions, rng):
    def indices(name, classes):
        sent = replace(conditions, classes=classes)
        drawn = (sent.draw_waveform(MODULATIONS[name], rng) for _ in range(300))
        return np.array([waveform.modulation.fsk_index for waveform in drawn])

    assert np.abs(indices("GFSK", ALL_CLASSES) - 0.5).min() >= 0.1
    assert np.abs(indices("GMSK", ALL_CLASSES) - 0.5).max() <= 0.05
    assert np.abs(indices("GFSK", ("GFSK", "QPSK")) - 0.5).min() < 0.05


def test_air_conditions_keep_the_snr_within_the_band(rng):
    silence = torch.zeros(400, 128, dtype=torch.complex64)
    heard = AIR.at(10).receive(silence, torch.Generator().manual_seed(0)).numpy()
    spectra, frequencies = np.fft.fft(heard, norm="ortho"), np.abs(np.fft.fftfreq(128, 1 / 8))
    assert power(spectra[:, frequencies < 0.4]) == pytest.approx(0.1, rel=0.05)
    assert power(spectra[:, frequencies > 2.5]) == pytest.approx(0.075, rel=0.1)


@pytest.mark.parametrize("sps", [4, 8])
def test_the_default_intruder_tells_the_stock_fsk_modulators_apart(sps, rng):
    model, data = load_classifier(sps=sps), rng.integers(0, 256, 256).astype(np.uint8)
    for name, modulator in (
        ("GMSK", digital.gmsk_mod(sps)),
        ("GMSK", digital.gfsk_mod(sps, np.pi * 0.5 / sps, 0.5)),  # Bluetooth LE
        ("GFSK", digital.gfsk_mod(sps, np.pi * 0.32 / sps, 0.5)),  # Bluetooth
        ("GFSK", digital.gfsk_mod(sps, np.pi / sps)),
    ):
        heard = through(data, modulator) + noise(rng, 2048 * sps, 20)
        called = model.probabilities(heard.reshape(-1, 128)).argmax(1)
        assert np.mean(called == model.class_index(name)) > 0.85


def test_a_start_gives_its_answers_for_the_classes_that_it_shares():
    start, iq = load_classifier("strided-cnn"), torch.randn(5, 2, 128)
    network = build_network("strided-cnn", 3, 8)
    take_weights(network, ("QPSK", "GMSK", "GFSK"), start)
    assert torch.allclose(network.eval()(iq)[:, [0, 2]], start.network(iq)[:, [4, 0]], atol=1e-3)


def test_training_from_a_start_keeps_what_it_knew_at_another_window(tmp_path):
    options = "-o", tmp_path / "m.pt", "--classes", "BPSK,QPSK,GMSK", "--window", 256, "--steps", 2
    report = call("train", "intruder", "--start", "field", *options)
    assert "--start field " in report.data["command"]
    model = load_classifier(tmp_path / "m.pt")
    assert clean_confusion(model, replace(FIELD, classes=ALL_CLASSES).at(20), 64).accuracy > 0.9
    with pytest.raises(ValueError, match="does not go with"):
        call("train", "intruder", "--start", "field", "--architecture", "resnet", *options)
