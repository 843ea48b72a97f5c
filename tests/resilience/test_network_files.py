import json

import numpy as np
import pytest
import torch
from gnuradio.advdefense.resilience import training
from gnuradio.advdefense.resilience.model_files import SHIPPED, load_networks, save_networks


def same(first, second):
    pairs = zip(first.state_dict().values(), second.state_dict().values(), strict=True)
    return all(torch.equal(*pair) for pair in pairs)


def test_a_file_gives_back_its_weights_and_says_what_made_them(networks, tmp_path):
    path = tmp_path / "any name"
    save_networks(networks, path, "a command", 7)
    assert same(load_networks(path), networks)
    card = json.loads(str(np.load(path)["card"]))
    assert (card["version"], card["command"], card["seed"]) == (1, "a command", 7)


@pytest.mark.parametrize(
    "changes, cause",
    [
        ({"card": "{}"}, "no card"),
        ({"card": '{"format": "advdefense-mixture-gan", "version": 2}'}, "version 2"),
        ({"cnn.0.weight": np.zeros(3)}, "cnn.0.weight is missing, unknown or misshapen"),
        ({"generator_handicaps.offsets": np.full(4, np.nan)}, "not finite"),
        ({"cnn.0.weight": np.array([{}])}, "is not a file made by"),
    ],
)
def test_a_wrong_file_is_refused_with_the_cause(tmp_path, changes, cause):
    np.savez(tmp_path / "model.npz", **(dict(np.load(SHIPPED)) | changes))
    with pytest.raises(ValueError, match=cause):
        load_networks(tmp_path / "model.npz")


def test_a_cut_or_missing_file_is_refused(tmp_path):
    (tmp_path / "cut.npz").write_bytes(SHIPPED.read_bytes()[:5000])
    with pytest.raises(ValueError, match="is not a file made by"):
        load_networks(tmp_path / "cut.npz")
    with pytest.raises(ValueError, match="no model file"):
        load_networks(tmp_path / "absent.npz")


def test_interrupted_training_resumes_to_the_same_weights(tmp_path, monkeypatch):
    unbroken = training.train_networks(3, 2, tmp_path / "unbroken")
    started, train_part = [], training.train_part

    def interrupted_once(networks, part, *settings):
        started.append(part)
        if started == ["cnn", "substitute", "mixture"]:
            raise KeyboardInterrupt
        return train_part(networks, part, *settings)

    monkeypatch.setattr(training, "train_part", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        training.train_networks(3, 2, tmp_path / "resumed")
    assert same(training.train_networks(3, 2, tmp_path / "resumed"), unbroken)
    assert started.count("cnn") == 1
    assert set(started) == {name for name, _ in unbroken.named_children()}
    assert not list(tmp_path.iterdir())
