"""SigMF's offsets, captures, annotations and archives."""

import json
import tarfile

import numpy as np
import pytest
import sigmf
from gnuradio.advdefense.recordings import sigmf_dataset
from gnuradio.advdefense.recordings.datasets import open_dataset
from gnuradio.advdefense.recordings.reading import open_recording
from gnuradio.advdefense.recordings.writing import write_recording
from recording_support import SAMPLES, read, stored, write_sigmf
from scipy.signal import resample_poly
from support import call, noise, signal

DATA = stored("<f4")


def core(**fields):
    return {f"core:{name}": value for name, value in fields.items()}


def pack(archive, folder):
    with tarfile.open(archive, "w:gz" if archive.suffix == ".gz" else "w") as tar:
        tar.add(folder, folder.name)
    return archive


@pytest.mark.parametrize("origin", [5000, 0])
def test_headers_are_cut_out_whatever_the_offset(origin, tmp_path):
    captures = [core(sample_start=origin + start, header_bytes=4) for start in (0, 100)]
    data = b"head" + DATA[:800] + b"more" + DATA[800:]
    assert np.array_equal(
        read(write_sigmf(tmp_path, data, captures=captures, offset=5000)), SAMPLES
    )


def test_annotations_count_from_the_offset_and_end_with_their_capture(tmp_path):
    captures = [core(sample_start=9000), core(sample_start=10_280)]
    notes = [
        core(sample_start=9000, label="BPSK"),
        core(sample_start=10_280.0, sample_count=256.0, label="QPSK"),
        core(sample_start=11_000, label="8PSK"),
    ]
    meta = write_sigmf(tmp_path, DATA, captures=captures, annotations=notes, offset=9000)
    spans = [(note.start, note.count) for note in open_recording(meta).annotations]
    assert spans == [(0, 1280), (1280, 256), (2000, 1000)]
    dataset = open_dataset(tmp_path)
    rows = np.flatnonzero(dataset.labels == dataset.classes.index("QPSK"))
    assert np.array_equal(dataset.windows(rows).ravel(), SAMPLES[1280:1536])

    write_sigmf(tmp_path, DATA, annotations=[core(sample_start=0, label="QPSK")], offset=9000)
    with pytest.raises(ValueError, match="starts before its core:offset"):
        open_dataset(tmp_path)


def test_options_override_the_metadata(tmp_path):
    meta = write_sigmf(tmp_path, DATA, "cf64_le", sample_rate=-np.inf)
    recording = open_recording(meta, "cf32", 2e6)
    assert recording.sample_rate == 2e6 and np.array_equal(next(recording.chunks()), SAMPLES)


def test_an_archive_of_several_recordings_one_with_its_own_data_file(tmp_path):
    for name in ("first", "second"):
        (tmp_path / "all" / name).mkdir(parents=True)
    first, second = tmp_path / "all/first", tmp_path / "all/second"
    notes = [core(sample_start=0, label="QPSK")]
    write_sigmf(first, DATA[:8000], annotations=notes, dataset="x.dat")
    (first / "a.b.sigmf-data").rename(first / "x.dat")
    write_sigmf(second, DATA[8000:], annotations=notes)
    archive = pack(tmp_path / "all.sigmf", tmp_path / "all")
    assert np.array_equal(read(archive), SAMPLES)
    assert [note.start for note in open_recording(archive).annotations] == [0, 1000]
    assert np.array_equal(read(archive / "all/second/a.b"), SAMPLES[1000:])
    assert len(open_dataset(archive, 100).labels) == 30

    write_sigmf(second, DATA, sample_rate=1e6)
    with pytest.raises(ValueError, match=r"differ in sample rate.*name one"):
        read(pack(archive, tmp_path / "all"))


@pytest.mark.parametrize("name", ["a.sigmf.gz", "a.sigmf.xz", "a.sigmf.zip"])
def test_a_damaged_archive_never_gives_wrong_samples(name, tmp_path, rng):
    with write_recording(tmp_path / name) as writer:
        writer.write(SAMPLES)
    if name.endswith("gz"):  # with no core:sha512, so that only gzip's checksum can tell
        (tmp_path / "pair").mkdir()
        write_sigmf(tmp_path / "pair", DATA)
        pack(tmp_path / name, tmp_path / "pair")
    whole, refused = (tmp_path / name).read_bytes(), 0
    for position in rng.integers(len(whole), size=40):
        damaged = bytearray(whole)
        damaged[position] ^= 4
        for content in (damaged, whole[: position + 1]):
            (tmp_path / name).write_bytes(content)
            try:
                assert np.array_equal(read(tmp_path / name), SAMPLES)
            except ValueError as error:
                refused += "as SigMF" in str(error)
    assert refused > 70


def test_the_size_limit_counts_samples_not_packed_bytes(tmp_path, monkeypatch):
    monkeypatch.setattr(sigmf_dataset, "_MOST_SAMPLES", 10_000)
    (tmp_path / "pair").mkdir()
    note = core(sample_start=0, label="QPSK")
    for data, datatype, notes in (
        (bytes(88_000), "cf32_le", [note]),
        (bytes(22_000), "ci8", [note]),
        (DATA, "cf32_le", [note] * 4),
    ):
        write_sigmf(tmp_path / "pair", data, datatype, annotations=notes)
        with pytest.raises(ValueError, match="more than the limit"):
            open_dataset(pack(tmp_path / "a.sigmf.gz", tmp_path / "pair"))


@pytest.mark.parametrize("output", ["out.sigmf-meta", "out.sigmf"])
def test_defend_carries_the_metadata(output, tmp_path):
    captures = [
        core(sample_start=70, frequency=433.9e6, datetime="2026-01-02T03:04:05Z"),
        core(sample_start=1070, frequency=434e6),
    ]
    edges = core(freq_lower_edge=433.8e6, freq_upper_edge=434e6)
    notes = [core(sample_start=80, sample_count=500, label="QPSK", comment="é") | edges]
    kept = {"offset": 70, "author": "A. N. Other", "sample_rate": 1e6}
    meta = write_sigmf(tmp_path, stored("<i2"), "ci16_le", captures, notes, **kept)
    call("defend", meta, tmp_path / output, "--modulation", "QPSK")
    theirs = sigmf.fromfile(tmp_path / output)
    theirs.validate()
    assert (theirs.get_captures(), theirs.get_annotations()) == (captures, notes)
    assert core(**kept, datatype="cf32_le").items() <= theirs.get_global_info().items()


def test_fields_that_the_schema_refuses_do_not_cost_the_output(tmp_path):
    meta = write_sigmf(tmp_path, DATA, captures=[core(sample_start=0, datetime="noon")], hw=3)
    with write_recording(tmp_path / "out.sigmf") as writer:
        writer.carry(open_recording(meta))
        writer.write(SAMPLES)
    assert open_recording(tmp_path / "out.sigmf").captures[0].fields == core(datetime="noon")


def test_classify_follows_retunes_and_moves_the_annotations(tmp_path, rng):
    # The signal is at 433.95 MHz. The last capture is far from it, and holds another.
    tunings = [433.9e6, 434e6, 434.27e6]
    baseband = resample_poly(np.r_[signal("QPSK", 5120), signal("BPSK", 2560)], 4, 1)
    cycles = np.repeat([(433.95e6 - tuning) / 320e3 for tuning in tunings], 10_240)
    samples = baseband * np.exp(2j * np.pi * np.cumsum(cycles)) + noise(rng, len(cycles), 15)
    captures = [core(sample_start=10_240 * i, frequency=f) for i, f in enumerate(tunings)]
    notes = [core(sample_start=4000, sample_count=400, comment="mine")]
    data = samples.astype(np.complex64).tobytes()
    meta = write_sigmf(tmp_path, data, "cf32_le", captures, notes, sample_rate=320e3)
    tuning = ("--center-freq", "433.95M", "--symbol-rate", "10k")
    counts = call("classify", meta, *tuning, "-o", tmp_path / "out.sigmf-meta").data["counts"]
    assert counts["QPSK"] >= 36 and counts["no signal"] >= 18 and counts["BPSK"] <= 1
    written = json.loads((tmp_path / "out.sigmf-meta").read_text())
    assert written["captures"] == [
        core(sample_start=2560 * i, frequency=433.95e6) for i in range(3)
    ]
    assert core(sample_start=1000, sample_count=100, comment="mine") in written["annotations"]


def test_score_cuts_each_signal_out_by_its_frequency_edges(tmp_path, rng):
    offsets, count = {"BPSK": 250e3, "QPSK": 0.0, "8PSK": -250e3}, 70_400
    samples = noise(rng, count, 20) + sum(
        signal(name, count, seed=seed) * np.exp(2j * np.pi * offset / 1e6 * np.arange(count))
        for seed, (name, offset) in enumerate(offsets.items())
    )
    notes = [
        core(sample_start=0, label=name)
        | core(freq_lower_edge=915e6 + offset - 85e3, freq_upper_edge=915e6 + offset + 85e3)
        for name, offset in offsets.items()
    ]
    data, captures = samples.astype(np.complex64).tobytes(), [core(sample_start=0, frequency=915e6)]
    meta = write_sigmf(tmp_path, data, "cf32_le", captures, notes, sample_rate=1e6)
    assert call("score", meta).data["clean_accuracy"] > 0.9
