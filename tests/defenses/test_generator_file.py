import json
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from gnuradio.advdefense.defenses.generator.weights import GeneratorWeights
from gnuradio.advdefense.pretrained import GENERATOR

VERSION_1 = Path(__file__).parents[1] / "released/v1/generator.npz"


def card_of(path):
    return json.loads(str(np.load(path)["card"]))


def test_version_1_migrates_whole(tmp_path):
    GeneratorWeights.load(VERSION_1).save(tmp_path / "new.npz")
    old, new = np.load(VERSION_1), np.load(tmp_path / "new.npz")
    assert set(old) == set(new)
    assert all(np.array_equal(old[name], new[name]) for name in old if name != "card")
    before, after = card_of(VERSION_1), card_of(tmp_path / "new.npz")
    assert (before["version"], after["version"], after["context"]) == (1, 2, 8)
    assert (after["pulse_span"], after["pulse_taper"]) == (10, 0)
    assert all(before[key] == after[key] for key in ("decoy", "command", "layers", "rolloffs"))
    networks = {network["name"]: network for network in after["networks"]}
    assert list(networks) == before["modulations"]
    assert networks["QPSK"]["kind"] == "linear"
    assert networks["QPSK"]["limits"] == [0.46, 0.46, 2, 2]
    np.testing.assert_allclose(np.abs(networks["QPSK"]["points"]), np.full((4, 2), 0.5**0.5))


def test_the_shipped_file_is_as_plain_as_the_native_reader_needs():
    assert card_of(GENERATOR)["version"] == 2
    assert {part.compress_type for part in zipfile.ZipFile(GENERATOR).infolist()} == {0}
    arrays = [array for name, array in np.load(GENERATOR).items() if name != "card"]
    assert all(array.dtype.str == "<f4" and array.flags.c_contiguous for array in arrays)


def test_a_file_reads_back_as_it_was_written(tmp_path):
    weights = GeneratorWeights.load(GENERATOR)
    turned = tuple(np.asfortranarray(matrix, np.float64) for matrix in weights.matrices)
    replace(weights, matrices=turned).save(tmp_path / "copy.npz")
    copy = GeneratorWeights.load(tmp_path / "copy.npz")
    assert copy.networks == weights.networks
    for written, read in zip(weights.matrices, copy.matrices, strict=True):
        assert read.dtype == np.float32 and read.flags.c_contiguous
        assert np.array_equal(written, read)


@pytest.mark.parametrize(
    ("change", "network_change", "cause"),
    [
        ({"version": 3}, {}, "has version 3"),
        ({"context": 4}, {}, "sees 4 symbols"),
        ({"pulse_span": 0}, {}, "must span"),
        ({"pulse_taper": -1}, {}, "taper must be"),
        ({"layers": 1}, {}, "do not fit"),
        ({}, {"kind": "ofdm"}, "does not describe"),
        ({}, {"points": [[3, 0], [-3, 0]]}, "does not describe"),
        ({}, {"limits": [1, 1]}, "does not describe"),
        ({}, {"fsk_indices": [2, 3]}, "does not describe"),
        ({}, {"name": "QPSK"}, "same name"),
    ],
)
def test_a_bad_card_is_refused(change, network_change, cause, tmp_path):
    card = card_of(GENERATOR) | change
    card["networks"][0] |= network_change
    np.savez(tmp_path / "bad.npz", **(dict(np.load(GENERATOR)) | {"card": json.dumps(card)}))
    with pytest.raises(ValueError, match=cause):
        GeneratorWeights.load(tmp_path / "bad.npz")
