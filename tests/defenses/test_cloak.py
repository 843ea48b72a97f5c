"""The cloak's frames and receiver, outside any flowgraph."""

import itertools
from pathlib import Path

import numpy as np
import pytest
import scipy.fft
from cloak_support import BANDWIDTH, FRAME, KEY, band_limited, error_db, received, sent
from gnuradio.advdefense.defenses.cloak import sealing
from gnuradio.advdefense.defenses.cloak.frame import (
    CARRIERS,
    MASKED_PLACES,
    PAYLOAD,
    Geometry,
)
from gnuradio.advdefense.defenses.cloak.receiver import Receiver
from gnuradio.advdefense.defenses.cloak.sender import Sender
from gnuradio.advdefense.defenses.cloak.transform import MiddleBins
from gnuradio.advdefense.defenses.keyed.keys import Key
from gnuradio.advdefense.evaluation.stock_receivers.links import MULTIPATH
from scipy.signal import firwin, resample_poly
from support import noise, power

ECHOES = [1, 0, 0.25j, 0, 0, -0.15, 0, 0, 0.08]  # those of the framed link's test
_INTERPOLATOR = firwin(32 * 40 + 1, 1 / 32, window=("kaiser", 6))


def resampled(samples, ppm):
    """A clock offset. The stock resampler is accurate over only half of the band."""
    finer = resample_poly(np.pad(samples, (0, 99)), 32, 1, window=_INTERPOLATOR)
    times = np.arange(len(samples) + 50) * 32 * (1 + ppm * 1e-6)
    whole = times.astype(int)
    return finer[whole] + (times - whole) * (finer[whole + 1] - finer[whole])


def shifted(samples, frequency):
    return samples * np.exp(2j * np.pi * frequency * np.arange(len(samples)))


@pytest.mark.parametrize("count", [10, 60, 120, 230])
def test_the_split_transform_is_the_plain_one(count, rng):
    samples, transform, kept = (
        noise(rng, 240),
        MiddleBins(240, count),
        np.arange(count) - count // 2,
    )
    spectrum = np.zeros(240, complex)
    spectrum[kept] = np.fft.fft(samples)[kept]
    bins = transform.forward(samples)
    assert bins == pytest.approx(spectrum[kept] / 240, abs=1e-6)
    assert transform.inverse(bins) == pytest.approx(np.fft.ifft(spectrum), abs=1e-5)


def test_every_bandwidth_has_a_frame_that_is_narrow_enough():
    for bandwidth in np.geomspace(0.001, 0.7, 100):
        geometry = Geometry.for_bandwidth(bandwidth)
        assert PAYLOAD / geometry.excerpt > 1.05 * bandwidth
        assert (CARRIERS + 1) / geometry.symbol < min(1.34 * bandwidth, 0.92)


@pytest.mark.parametrize("bandwidth", [0, -0.1, 0.0009, 0.71, 200e3, np.nan])
def test_other_bandwidths_are_refused(bandwidth):
    with pytest.raises(ValueError, match=r"from 0\.001 to 0\.7"):
        Sender(KEY, bandwidth)


@pytest.mark.parametrize("bandwidth", [0.05, 0.16, 0.3375, 0.7])
def test_a_tone_at_the_bands_edge_comes_back_with_no_click_between_frames(bandwidth):
    length = Geometry.for_bandwidth(bandwidth).length
    clean = shifted(np.ones(3 * length), bandwidth / 2 * 0.999)
    given, _ = received(sent(clean, bandwidth), bandwidth)
    assert len(given) == len(clean)
    assert np.abs(given - clean)[length // 2 : -length // 2].max() < 0.01


@pytest.mark.parametrize("bandwidth", [0.16, 0.3375, 0.7])
@pytest.mark.parametrize(("taps", "sign"), [(MULTIPATH, 1), (ECHOES, -1)])
def test_the_error_stays_small_under_every_impairment_at_once(bandwidth, taps, sign, rng):
    length = Geometry.for_bandwidth(bandwidth).length
    clean = band_limited(rng, 3 * length, bandwidth)
    frames = sent(clean, bandwidth).reshape(3, -1) * [[1], [1e-3], [1]]
    air = np.concatenate([np.zeros(1234), frames[0], frames[1], np.zeros(777), frames[2]])
    air = shifted(resampled(np.convolve(air, taps), sign * 50), sign * 0.005) + 0.05j
    given, counts = received(air if sign > 0 else air.conj(), bandwidth)
    assert (counts.frames, counts.lost, len(given)) == (3, 0, len(clean))
    assert error_db(given, clean) < -30


def test_the_widest_offsets(rng):
    clean = band_limited(rng, 2 * FRAME)
    for sign in (1, -1):
        air = shifted(resampled(sent(clean), sign * 200), sign * BANDWIDTH / 4)
        assert error_db(received(air)[0], clean) < -30


def test_it_follows_phase_noise_and_fading(rng):
    air = sent(clean := band_limited(rng, 3 * FRAME))
    wander = np.cumsum(rng.normal(0, 0.001, len(air)))  # 0.16 radians in a frame
    fading = 1 + 0.2 * np.sin(2 * np.pi * np.arange(len(air)) / FRAME / 2)
    assert error_db(received(air * fading * np.exp(1j * wander))[0], clean) < -30


def test_it_follows_an_echo_that_turns_during_the_frame(rng):
    air = sent(clean := band_limited(rng, 3 * FRAME))
    echo = shifted(0.3 * np.r_[np.zeros(4), air[:-4]], 0.1 / FRAME)
    assert error_db(received(air + echo)[0], clean) < -30


@pytest.mark.parametrize(("snr_db", "bandwidth"), [(5, 0.4), (25, 0.4), (5, 0.7), (20, 0.7)])
def test_it_costs_under_a_decibel(snr_db, bandwidth, rng):
    size = 6 * Geometry.for_bandwidth(bandwidth).length
    air = sent(clean := band_limited(rng, size, bandwidth), bandwidth)
    assert power(air) == pytest.approx(1, abs=0.01)
    heard = shifted(resampled(air, 50), 0.005)
    given, _ = received(
        heard + noise(rng, len(heard), snr_db + 10 * np.log10(bandwidth)), bandwidth
    )
    errors = np.abs(scipy.fft.fft(given - clean)) ** 2 / len(clean) ** 2
    in_band = errors[np.abs(np.fft.fftfreq(len(clean))) <= bandwidth / 2].sum()
    assert 0.3 < snr_db + 10 * np.log10(in_band) < 1


@pytest.mark.parametrize("level_db", [-200, -60, 0, 60, 200])
def test_the_level_comes_back_and_does_not_show(level_db, rng):
    air = sent(clean := band_limited(rng, FRAME) * 10 ** (level_db / 20))
    assert power(air) == pytest.approx(1, abs=0.01)
    assert error_db(received(air * 10 ** (-level_db / 20))[0], clean) < -45


def test_silence_comes_back_as_zeros(rng):
    given, counts = received(sent(np.zeros(FRAME)) + noise(rng, FRAME, 10))
    assert counts.frames == 1 and len(given) == FRAME and not given.any()


@pytest.mark.parametrize("lost", [[0], [2], [4], [1, 2, 3]])
@pytest.mark.parametrize("how", ["faded", "dropout", "overflow"])
def test_a_lost_frame_becomes_zeros_of_its_length(lost, how, rng):
    clean = band_limited(rng, 5 * FRAME).reshape(5, -1)
    frames = list(sent(clean.ravel()).reshape(5, -1))
    for index in lost:
        if how == "overflow":
            frames[index] = np.delete(frames[index], np.s_[20_000:20_701])
        else:
            frames[index][slice(None) if how == "faded" else slice(15_000, 18_000)] = 0
    air = np.concatenate(frames)
    given, counts = received(air + noise(rng, len(air), 40))
    assert (counts.frames, counts.lost, counts.rejected) == (5 - len(lost), len(lost), 0)
    clean[lost] = 0
    assert not given.reshape(5, -1)[lost].any() and error_db(given, clean.ravel()) < -35


def test_frames_that_never_reached_the_receiver_are_counted(rng):
    frames = sent(band_limited(rng, 5 * FRAME)).reshape(5, -1)
    given, counts = received(frames[[0, 4]].ravel())
    assert (len(given), counts.lost) == (5 * FRAME, 3)


def test_a_long_outage_does_not_become_a_delay(rng):
    frames = sent(band_limited(rng, 12 * FRAME)).reshape(12, -1)
    frames[1:10] = 0
    receiver = Receiver(KEY, BANDWIDTH)
    given = np.cumsum([len(list(receiver.push(f + noise(rng, FRAME, 20)))) for f in frames])
    assert given[9] >= 9 and list(given[10:]) == [11, 12] and receiver.counts.lost == 9


def test_a_late_receiver_and_a_restarted_sender_add_nothing(rng):
    first, second = band_limited(rng, 3 * FRAME), band_limited(rng, FRAME)
    given, counts = received(np.r_[sent(first)[FRAME // 2 :], np.zeros(3 * FRAME), sent(second)])
    assert counts.lost == 0 and error_db(given, np.r_[first[FRAME:], second]) < -40


def test_a_wrong_key_a_wrong_bandwidth_noise_and_tones_give_nothing(rng):
    air = sent(band_limited(rng, 3 * FRAME))
    given, counts = received(air, key=Key(bytes(32)))
    assert (len(given), counts.rejected, counts.lost) == (0, 3, 0)
    others = np.r_[air, noise(rng, 300_000), np.zeros(9999), shifted(np.ones(99_999), 0.01)]
    given, counts = received(others, 0.3)
    assert (len(given), counts.rejected) == (0, 0)


def test_the_size_of_the_chunks_changes_nothing(rng):
    clean, sender = band_limited(rng, 3 * FRAME + 5), Sender(KEY, BANDWIDTH)
    chunks = np.split(clean, np.sort(rng.integers(0, len(clean), 200)))
    frames = [frame for chunk in chunks for frame in sender.push(chunk)] + sender.flush()
    air = np.concatenate([np.zeros(4321, np.complex64), *(frame.samples for frame in frames)])
    receiver = Receiver(KEY, BANDWIDTH)
    chunks = np.split(air, np.sort(rng.integers(0, len(air), 200)))
    given = np.concatenate([frame for chunk in chunks for frame in receiver.push(chunk)])
    assert len(given) == 4 * FRAME and error_db(given, clean) < -40


def test_a_frame_is_found_wherever_it_starts(rng):
    air = sent(band_limited(rng, FRAME))
    for start in rng.integers(0, 25_000, 25):
        heard = np.r_[np.zeros(start), air]
        assert received(heard + noise(rng, len(heard), 0))[1].frames == 1


def test_no_nonce_repeats_within_a_sender_or_between_two():
    nonces = []
    for _ in range(3):
        following = itertools.accumulate(
            range(2000), lambda nonce, _: sealing.next_nonce(nonce), initial=sealing.first_nonce()
        )
        nonces += following
    assert len(set(nonces)) == len(nonces)
    assert sealing.frames_between(nonces[5], nonces[1005]) == 999
    assert sealing.frames_between(nonces[5], nonces[5]) == 2**96 - 1


def test_the_same_input_never_gives_the_same_frame():
    frames = np.r_[sent(np.zeros(2 * FRAME)), sent(np.zeros(2 * FRAME))].reshape(4, -1)
    # The preamble and the pilots are 5% of a frame.
    assert np.abs(frames @ frames.conj().T / FRAME - np.eye(4)).max() < 0.1


def awkward_bins():
    places = np.arange(PAYLOAD)
    return {
        "silence": 0 * places,
        "one bin": places == 77,
        "a narrow band": abs(places - 500) < 4,
        "a click": 1 + 0 * places,
        "a comb": places % 64 == 0,
    }


def masked_values(bins, count, rng):
    contents = sealing.Contents(bins.astype(np.complex64), False, 0)
    return np.array(
        [sealing.seal(contents, KEY, rng.bytes(12))[MASKED_PLACES] for _ in range(count)]
    )


def magnitude_lines(values):
    """The slow part of the spectrum of the values' power, which is 1 for Gaussian values."""
    spectra = np.abs(scipy.fft.fft2(np.abs(values.reshape(-1, 84, 140)) ** 2, norm="ortho")) ** 2
    return spectra[:, :84, 1:4].mean()


@pytest.mark.parametrize("name", awkward_bins())
def test_masked_values_are_gaussian_at_one_energy_whatever_goes_in(name, rng):
    values = masked_values(awkward_bins()[name], 24, rng)
    powers = np.abs(values) ** 2
    assert powers.mean(1) == pytest.approx(1, abs=1e-5)
    for domain in (values, scipy.fft.fft(values, norm="ortho")):
        assert np.mean(np.abs(domain) ** 4) == pytest.approx(2, abs=0.02)
    assert magnitude_lines(values) == pytest.approx(1, abs=0.06)


def test_two_transforms_would_leak_a_narrow_input(rng, monkeypatch):
    monkeypatch.setattr(sealing, "FFTS", 2)
    assert magnitude_lines(masked_values(awkward_bins()["a narrow band"], 24, rng)) > 1.5


def test_a_recording_of_version_1_opens():
    """Never write it again with later code. It holds two tones, under the tests' key."""
    air = np.fromfile(Path(__file__).with_name("cloak-version-1.ci8"), np.int8)
    given, _ = received(air.astype(np.float32).view(np.complex64), 0.7)
    clean = shifted(np.full(14_000, 0.02), 0.31) + shifted(np.full(14_000, 0.01j), -0.05)
    assert error_db(given, clean) < -30
