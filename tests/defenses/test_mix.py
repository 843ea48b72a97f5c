"""The keyed mix against a plain version, and the pooled hunt for what it lets through."""

import hashlib

import numpy as np
import pytest
import scipy.fft
from cloak_support import KEY, band_limited, sent, shifted
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms
from gnuradio.advdefense.bindings import native_cloak
from gnuradio.advdefense.defenses.keyed.frame import KEYED_FORMAT
from gnuradio.advdefense.defenses.keyed.keys import Key
from gnuradio.advdefense.defenses.keyed.mask import mask
from gnuradio.advdefense.phy.modulations import MODULATIONS
from gnuradio.advdefense.schemes.cloaking import heard_chips
from support import noise

CLOAKED = 784  # values in the cloak's mix
NOTHING_FOUND = 6  # standard deviations, which the largest of some thousand passes once in 10^5


def keystream(key, nonce, size):
    return Cipher(algorithms.ChaCha20(key, bytes(4) + nonce), None).encryptor().update(bytes(size))


def phases(key, nonce, count, shape):
    steps = np.frombuffer(keystream(key, nonce, count * np.prod(shape)), np.uint8)
    turns = np.exp(2j * np.pi * np.arange(256) / 256).astype(np.complex64)
    return turns[steps].reshape(count, *shape)


def plain_mix(values, key, nonce):
    first, *others = phases(key, nonce, 5, values.shape)
    values = values * first
    for number, turns in enumerate(others):
        public = keystream(bytes(32), bytes([number]) + bytes(11), 4 * len(values))
        order = np.argsort(np.frombuffer(public, ">u4"), kind="stable")
        values = np.fft.fft(values, norm="ortho")[order] * turns
    return values


def first_mix(values, key, nonce, ffts):
    """That of version 1."""
    first, *others = phases(key, nonce, ffts + 1, values.shape)
    values = values * first
    for turns in others:
        values = scipy.fft.fftn(values, norm="ortho") * turns
    return values


@pytest.mark.parametrize("size", [CLOAKED, 2432])
def test_the_mix_is_the_plain_one_and_is_undone(size, rng):
    values, nonce = noise(rng, size), rng.bytes(12)
    mixed = native_cloak.mix(values, KEY, nonce)
    assert mixed == pytest.approx(plain_mix(values, KEY, nonce), abs=1e-4)
    assert native_cloak.unmix(mixed, KEY, nonce) == pytest.approx(values, abs=1e-4)


def test_a_subkey_is_keyed_blake2b_of_its_purpose():
    expected = hashlib.blake2b(b"gr-advdefense keyed 2 mix", key=KEY, digest_size=32).digest()
    assert Key(KEY).subkey("keyed 2 mix") == expected


def power_lines(frames):
    """For each frame, the periodogram of its values' power, once for each frequency but 0."""
    axes = tuple(range(1, frames.ndim))
    lines = np.abs(scipy.fft.rfftn(np.abs(frames) ** 2, axes=axes, norm="ortho")) ** 2
    return lines.reshape(len(frames), -1)[:, 1:]


def pooled_leak(frames):
    """The most that a line of the mean periodogram stands out, in standard deviations."""
    lines = power_lines(np.array(frames))
    return np.max(np.abs(lines.mean(0) - lines.mean()) / lines.std(0)) * len(lines) ** 0.5


def worst_inputs(shape):
    places = np.arange(np.prod(shape)).reshape(shape)
    inputs = {
        "one bin": places == 77,
        "two equal bins": (places == 77) | (places == 300),
        "a narrow band": abs(places - 500) < 4,
        "a comb": places % 56 == 0,
        "a click": places >= 0,
    }
    return {name: np.complex64(on / on.mean() ** 0.5) for name, on in inputs.items()}


@pytest.mark.parametrize("name", worst_inputs(CLOAKED))
def test_no_input_shows_in_twenty_thousand_mixes(name, rng):
    values = worst_inputs(CLOAKED)[name]
    mixed = np.array([native_cloak.mix(values, KEY, rng.bytes(12)) for _ in range(20_000)])
    assert pooled_leak(mixed) < NOTHING_FOUND
    for domain in (mixed[:2000], scipy.fft.fft(mixed[:2000], norm="ortho")):
        assert np.mean(np.abs(domain) ** 4) == pytest.approx(2, abs=0.02)


@pytest.mark.parametrize(("shape", "frames"), [((84, 140), 3000), ((CLOAKED,), 6000)])
def test_the_hunt_catches_the_cloaks_first_mix(shape, frames, rng):
    values = worst_inputs(shape)["two equal bins"]
    mixed = [first_mix(values, KEY, rng.bytes(12), 3) for _ in range(frames)]
    assert pooled_leak(mixed) > NOTHING_FOUND + 2


@pytest.mark.parametrize("symbols", [np.resize([3, 3, 1, 1], 2304), np.arange(2304) % 1152 == 0])
def test_keyed_mode_shows_no_pattern_of_power_where_its_first_mix_did(symbols, rng, monkeypatch):
    def leak():
        frames = (mask(np.complex64(symbols), MODULATIONS["PAM4"], Key(KEY)) for _ in range(3000))
        return pooled_leak([frame[KEYED_FORMAT.masked_slots] for frame in frames])

    assert leak() < NOTHING_FOUND
    monkeypatch.setattr(
        "gnuradio.advdefense.defenses.keyed.mask.mix", lambda *given: first_mix(*given, 2)
    )
    assert leak() > NOTHING_FOUND + 2


def test_whole_frames_of_tones_and_of_silence_are_like_those_of_noise(rng):
    geometry = native_cloak.Geometry(0.7)
    size = 4000 * geometry.length

    def features(clean):
        chips = heard_chips(sent(clean, 0.7).reshape(-1, geometry.length)[1:], geometry)
        spectra = np.abs(scipy.fft.fft(chips, norm="ortho")) ** 2
        return np.hstack([power_lines(chips), spectra, np.abs(chips) ** 2 + 1e-2 * spectra])

    def distance(first, second):
        spread = np.sqrt((first.var(0) + second.var(0)) / len(first))
        return np.max(np.abs(first.mean(0) - second.mean(0)) / spread)

    usual = features(np.resize(band_limited(rng, 1 << 18, 0.69), size))
    tone = shifted(np.ones(size), 70 / geometry.period)
    for clean in (tone, tone + shifted(tone, 9 / geometry.period), 0 * tone):
        assert distance(features(clean), usual) < NOTHING_FOUND
    planted = usual.copy()
    planted[:, 9] *= 1.25
    assert distance(planted, features(tone)) > NOTHING_FOUND
