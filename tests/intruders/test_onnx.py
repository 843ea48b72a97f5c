import pickle
import sys

import numpy as np
import onnx
import pytest
import torch
from gnuradio import advdefense
from gnuradio.advdefense.intruders.model_files import load_classifier
from gnuradio.advdefense.intruders.training import trainable_copy
from support import CLASSES, Adapted, call, signal

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::UserWarning")
WINDOWS = signal("8PSK", 37 * 128).reshape(37, 128)


def save_onnx(path, shape=(2, 128), batch=None, **forms):
    module = Adapted(**forms)
    module.inner = trainable_copy(load_classifier("strided-cnn-14"))
    axes = None if batch else {"iq": {0: "batch"}}
    example = (torch.randn(batch or 2, *shape),)
    torch.onnx.export(
        module.eval(), example, path, input_names=["iq"], dynamic_axes=axes, dynamo=False
    )
    return path


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return save_onnx(tmp_path_factory.mktemp("onnx") / "mine.onnx")


def assert_answers_as_torch(classifier):
    expected = load_classifier("strided-cnn-14").probabilities(WINDOWS)
    np.testing.assert_allclose(classifier.probabilities(WINDOWS), expected, atol=1e-4)


@pytest.mark.parametrize("batch", [None, 1, 16])
def test_it_answers_as_torch_does_at_any_batch(batch, tmp_path):
    model = save_onnx(tmp_path / "m.onnx", batch=batch)
    assert_answers_as_torch(advdefense.intruder_sink(model, classes=CLASSES).classifier)


def test_wrap_model_gives_one_file_with_a_card(tmp_path):
    source = save_onnx(
        tmp_path / "in.onnx",
        (128, 2),
        batch=4,
        before=lambda x: x.transpose(1, 2),
        after=lambda y: (y[:, :3], y.softmax(1)),
    )
    onnx.save(onnx.load(source), source, save_as_external_data=True, location="weights")
    with pytest.raises(ValueError, match=r"both names or neither must end in \.onnx"):
        call("wrap-model", source, tmp_path / "out.pt", "--classes", CLASSES)
    call("wrap-model", source, tmp_path / "out.onnx", "--classes", CLASSES)
    (tmp_path / "weights").unlink()
    classifier = load_classifier(tmp_path / "out.onnx")
    assert (classifier.card.layout, classifier.card.output_index) == ("Nx2", 1)
    assert_answers_as_torch(classifier)


def test_classify_and_score_take_it(model, tmp_path):
    air, data, options = (
        tmp_path / "air.cf32",
        tmp_path / "set.pkl",
        ("--model", model, "--classes", CLASSES),
    )
    WINDOWS.tofile(air)
    data.write_bytes(pickle.dumps({("8PSK", 30): np.stack([WINDOWS.real, WINDOWS.imag], 1)}))
    assert call("classify", air, *options).data["label"] == "8PSK"
    defence = "--method", "bb-dms", "--surrogate", "strided-cnn-14"
    scores = call("score", data, *options, *defence).data
    assert scores["clean_accuracy"] > 0.8 > 0.3 > scores["defended_accuracy"]


def test_it_meets_the_same_checks(tmp_path):
    for after, cause in (
        (lambda y: y + torch.randn_like(y), "at random"),
        (lambda y: -y, "flatter any defence"),
        (lambda y: y[:, :7], r"gave \(2, 7\)"),
    ):
        with pytest.raises(ValueError, match=cause):
            load_classifier(save_onnx(tmp_path / "m.onnx", after=after), CLASSES)


def test_it_is_refused_where_a_gradient_is_needed(model, tmp_path):
    with pytest.raises(ValueError, match="ONNX gives none"):
        advdefense.perturber("QPSK", method="pdms", model=model, classes=CLASSES)
    with pytest.raises(ValueError, match="ONNX gives none"):
        advdefense.adversarial_channel(classifier=model, classes=CLASSES)
    options = "--surrogate", model, "--classes", CLASSES, "--modulation", "QPSK", "--steps", 1
    with pytest.raises(ValueError, match="ONNX gives none"):
        call("train", "generator", "-o", tmp_path / "g.npz", *options)


def test_without_the_extra_it_says_what_to_install(model, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(ValueError, match=f"pip install onnx onnxruntime numpy=={np.__version__}"):
        load_classifier(model, CLASSES)
