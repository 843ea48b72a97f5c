import pickle
import zipfile

import numpy as np
import pytest
import torch
from gnuradio import advdefense
from gnuradio.advdefense.intruders.model_files import load_classifier, save_classifier
from gnuradio.advdefense.intruders.training import trainable_copy
from support import CLASSES, Adapted, call, save_traced, signal, spr_db, through
from torch import nn

pytestmark = pytest.mark.filterwarnings("ignore::torch.jit.TracerWarning")
WINDOWS = signal("QPSK", 7 * 128).reshape(7, 128)


def field_network():
    return trainable_copy(load_classifier()).eval()


def export(network, path, batch=3, **options):
    program = torch.export.export(network, (torch.randn(batch, 2, 128),), **options)
    torch.export.save(program, path)
    return path


def assert_answers_as_field(classifier):
    for rows in (WINDOWS[:1], WINDOWS):
        expected = load_classifier().probabilities(rows)
        np.testing.assert_allclose(classifier.probabilities(rows), expected, atol=1e-4)


@pytest.fixture
def ways_to_load(tmp_path):
    air, data = tmp_path / "air.cf32", tmp_path / "set.pkl"
    WINDOWS.tofile(air)
    data.write_bytes(pickle.dumps({("QPSK", 0): np.stack([WINDOWS.real, WINDOWS.imag], 1)}))
    commands = [
        ("classify", air, "--model"),
        ("score", data, "--model"),
        ("scorecard", "--quick", "-o", tmp_path, "--model"),
        ("train", "generator", "-o", tmp_path / "g.npz", "--steps", 1, "--surrogate"),
    ]
    return [
        *(lambda m, words=words: call(*words, m, "--classes", CLASSES) for words in commands),
        lambda m: call("wrap-model", m, tmp_path / "out.pt", "--classes", CLASSES),
        lambda m: advdefense.perturber("QPSK", model=m, classes=CLASSES),
        lambda m: advdefense.adversarial_channel(classifier=m, classes=CLASSES),
    ]


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: nn.Sequential(nn.Dropout(0.02), field_network()), "at random.*dropout.*eval"),
        (lambda: field_network().train(), "at random.*batch normalisation.*eval"),
        (lambda: Adapted(after=lambda y: y.roll(1, 1)), "flatter any defence"),
    ],
)
def test_every_way_to_load_makes_the_same_checks(build, cause, ways_to_load, tmp_path):
    model = save_traced(build(), tmp_path / "in.pt")
    for load in ways_to_load:
        with pytest.raises(ValueError, match=cause):
            load(model)


def test_neither_a_card_nor_force_excuses_random_answers(tmp_path):
    model = export(nn.Sequential(field_network(), nn.Dropout(0.1)), tmp_path / "in.pt2")
    with pytest.raises(ValueError, match="at random"):
        call("wrap-model", model, tmp_path / "out.pt2", "--classes", CLASSES, "--force")
    with zipfile.ZipFile(model, "a") as archive:
        archive.writestr("in/extra/advdefense_card.json", load_classifier().card.to_json())
    with pytest.raises(ValueError, match="at random"):
        load_classifier(model)


def test_a_wrongly_scaled_model_with_no_card_is_refused_with_the_cure(tmp_path):
    module = Adapted(lambda x: 120 * x)
    module.inner = load_classifier("strided-cnn-14").network
    with pytest.raises(ValueError, match="With --scaling unit_magnitude_sum"):
        load_classifier(save_traced(module, tmp_path / "in.pt"), CLASSES)


@pytest.mark.parametrize("form", ["traced", "exported", "exported up to 4"])
def test_a_fixed_batch_size_is_no_obstacle(form, tmp_path):
    if form == "traced":
        model = save_traced(Adapted(lambda x: x.view(3, 2, 128)), tmp_path / "in.pt")
    elif form == "exported":
        model = export(field_network(), tmp_path / "in.pt2", batch=1)
    else:
        shapes = ({0: torch.export.Dim("batch", max=4)},)
        model = export(field_network(), tmp_path / "in.pt2", dynamic_shapes=shapes)
    assert_answers_as_field(load_classifier(model, CLASSES))
    block = advdefense.perturber(
        "QPSK", method="pdms", model=model, classes=CLASSES, field_conditions=False
    )
    clean = WINDOWS[:2].ravel()
    reference = advdefense.perturber("QPSK", method="pdms", field_conditions=False)
    expected = spr_db(clean, through(clean, reference))
    assert (
        spr_db(clean, through(clean, block)) == pytest.approx(expected, abs=0.5) and expected < 15
    )


def test_a_program_that_names_a_gpu_runs_on_the_cpu(tmp_path, monkeypatch):
    """A stand-in: each device that a CPU's archive names is replaced with the first GPU."""
    with monkeypatch.context() as patch:
        patch.setattr(torch.serialization, "location_tag", lambda storage: "cuda:0")
        save_classifier(field_network(), load_classifier().card, tmp_path / "cpu.pt2")
    cpu, gpu = b'{"type": "cpu", "index": null}', b'{"type": "cuda", "index": 0}'
    with (
        zipfile.ZipFile(tmp_path / "cpu.pt2") as old,
        zipfile.ZipFile(tmp_path / "gpu.pt2", "w") as new,
    ):
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(cpu, gpu))
    content = (tmp_path / "gpu.pt2").read_bytes()
    assert gpu in content and b"cuda:0" in content and b"site-packages" not in content
    assert_answers_as_field(load_classifier(tmp_path / "gpu.pt2"))
