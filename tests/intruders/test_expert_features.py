import numpy as np
import pytest
import torch
from gnuradio.advdefense.intruders.expert_features import CUMULANTS, cumulants, expert_features
from gnuradio.advdefense.intruders.tree import TreeIntruder
from gnuradio.advdefense.phy.conditions import PAPER, transmitted_windows
from gnuradio.advdefense.phy.modulations import MODULATIONS

# Textbook magnitudes for unit-power alphabets, in the order of CUMULANTS.
TEXTBOOK = {
    "BPSK": (1, 1, 2, 2, 2, 16, 16, 16, 16),
    "QPSK": (0, 1, 1, 0, 1, 0, 4, 0, 4),
    "8PSK": (0, 1, 0, 0, 1, 0, 0, 0, 4),
    "PAM4": (1, 1, 1.36, 1.36, 1.36, 8.32, 8.32, 8.32, 8.32),
    "QAM16": (0, 1, 0.68, 0, 0.68, 0, 2.08, 0, 2.08),
    "QAM64": (0, 1, 0.619, 0, 0.619, 0, 1.797, 0, 1.797),
}


def heard(seed, per_class):
    windows, labels = transmitted_windows(PAPER, per_class, np.random.default_rng(seed))
    return PAPER.receive(windows, torch.Generator().manual_seed(seed)).numpy(), labels.numpy()


@pytest.mark.parametrize("name", TEXTBOOK)
def test_cumulants_match_the_textbook_at_any_rotation(name):
    points = np.array(MODULATIONS[name].points)[None] * np.exp(0.4j)
    measured = dict(zip(CUMULANTS, np.abs(cumulants(points))[0], strict=True))
    assert measured == pytest.approx(dict(zip(CUMULANTS, TEXTBOOK[name], strict=True)), abs=1e-3)


@pytest.mark.parametrize("gain", [1e-25, 3j, 1e25 * np.exp(1j)])
def test_features_ignore_level_and_phase(gain):
    windows, _ = heard(1, 4)
    features = expert_features(windows * gain, 8)
    assert features.dtype == np.float32
    np.testing.assert_allclose(features, expert_features(windows, 8), rtol=1e-2, atol=1e-3)


def test_silence_has_finite_features_and_real_input_is_refused():
    assert np.isfinite(expert_features(np.zeros((2, 128), np.complex64), 8)).all()
    with pytest.raises(ValueError, match="complex windows"):
        expert_features(np.zeros((2, 128)), 8)


def test_the_tree_classifies_unseen_windows():
    windows, labels = heard(3, 64)
    called = TreeIntruder(*heard(2, 256)).probabilities(windows).argmax(1)
    assert np.mean(called == labels) > 0.7
