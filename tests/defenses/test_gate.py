"""A sample leaves only if it was recognised and defended. A floor is muted; all else stops."""

import numpy as np
import pytest
from gnuradio import advdefense, digital
from gnuradio.advdefense.defenses import make_defense
from gnuradio.advdefense.defenses.budget import Budget
from gnuradio.advdefense.defenses.generator.coverage import COVERED
from gnuradio.advdefense.defenses.stream import DefendedStream, defend
from gnuradio.advdefense.phy import modem, pulses
from gnuradio.advdefense.phy.waveform import Waveform
from scipy.signal import resample_poly
from support import noise, power, signal, spr_db, through

DEFENSES = {
    "generator": make_defense(),
    "mimic": make_defense("mimic"),
}
SYMBOLS = 600  # of a foreign signal
TAIL = 17  # symbols beside a signal that may leave with it: its pulses' reach, and a stride


def turned(samples, cycles):
    return samples * np.exp(2j * np.pi * cycles * np.arange(len(samples)))


def qpsk(rng, sps, count=SYMBOLS):
    return signal("QPSK", count * sps, sps, seed=rng.integers(1 << 30))


def ofdm(rng, sps, carriers):
    values = np.pad(
        noise(rng, 200 * carriers).reshape(200, -1), ((0, 0), (32 - carriers // 2,) * 2)
    )
    return np.fft.ifft(np.fft.ifftshift(values, 1)).ravel()[: SYMBOLS * sps]


FOREIGN = {
    "real IF": lambda rng, sps: turned(qpsk(rng, sps), 0.25).real + 0j,
    "two channels": lambda rng, sps: turned(qpsk(rng, sps), 0.25) + turned(qpsk(rng, sps), -0.25),
    "off centre": lambda rng, sps: turned(qpsk(rng, sps), rng.uniform(0.3, 0.9) / sps),
    "wide OFDM": lambda rng, sps: ofdm(rng, sps, 62),
    "narrow OFDM": lambda rng, sps: ofdm(rng, sps, 8),
    "4FSK": lambda rng, sps: signal("4FSK", SYMBOLS * sps, sps, seed=rng.integers(1 << 30)),
    "OOK": lambda rng, sps: (rng.integers(0, 2, SYMBOLS) + 0.05).repeat(sps) + 0j,
    "tone": lambda rng, sps: turned(np.ones(SYMBOLS * sps), rng.uniform(-0.5, 0.5)),
    "chirp": lambda rng, sps: np.exp(1j * np.pi * np.arange(SYMBOLS * sps) ** 2 / 128),
    "FM": lambda rng, sps: np.exp(3j * resample_poly(rng.normal(size=SYMBOLS // 4), 4 * sps, 1)),
    "another rate": lambda rng, sps: signal("QPSK", SYMBOLS * sps, sps + sps // 2),
    "noise": lambda rng, sps: noise(rng, SYMBOLS * sps),
}


def sent_and_error(samples, method, sps, rng, declared="QPSK"):
    """What has left, fed in pieces, by the time that it stops."""
    stream = DefendedStream(DEFENSES[method], Waveform.named(declared, sps), Budget())
    pieces = [np.zeros(0, np.complex64)]
    try:
        for chunk in np.split(samples, np.sort(rng.integers(0, len(samples), 60))):
            pieces.append(stream.push(chunk.astype(np.complex64)))
        pieces.append(stream.flush())
    except ValueError as error:
        return np.concatenate(pieces), error
    return np.concatenate(pieces), None


@pytest.mark.parametrize("method", DEFENSES)
@pytest.mark.parametrize("kind", FOREIGN)
def test_no_foreign_signal_leaves_at_any_level_or_offset(kind, method):
    for seed in range(12):
        rng = np.random.default_rng([seed, *kind.encode()])
        sps, place = int(rng.choice([2, 4, 8])), ("alone", "after", "before", "between")[seed % 4]
        scale, under_db = 10 ** rng.uniform(-4, 2), rng.uniform(-10, 70)
        foreign = turned(FOREIGN[kind](rng, sps), rng.uniform(-1e-3, 1e-3))
        foreign *= 10 ** (-under_db / 20) / np.sqrt(power(foreign))
        known = [qpsk(rng, sps, 300)[rng.integers(sps) :] for _ in range(2)]
        before = known[0] if place in ("after", "between") else known[0][:0]
        after = known[1] if place in ("before", "between") else known[1][:0]
        gap = np.zeros(rng.choice([0, 50]))
        samples = scale * np.r_[before, gap, foreign, gap, after]
        sent, error = sent_and_error(samples, method, sps, rng)

        start, case = len(before) + len(gap), (seed, sps, place, under_db, error)
        beside = TAIL * sps if under_db > 19 and not len(gap) else 0
        inside = slice(
            start + beside * bool(len(before)), start + len(foreign) - beside * bool(len(after))
        )
        assert not sent[inside].any(), case
        assert error or (place != "alone" and under_db > 19 and len(sent) == len(samples)), case
        if place in ("after", "between") and under_db > 50:
            assert not error, case


@pytest.mark.parametrize("method", DEFENSES)
@pytest.mark.parametrize(
    ("kind", "faintest_db"), [("4FSK", 32), ("narrow OFDM", 28), ("two channels", 15)]
)
def test_a_second_signal_beside_a_recognised_one_stops(kind, faintest_db, method):
    for seed in range(10):
        rng = np.random.default_rng([seed, *kind.encode()])
        foreign = FOREIGN[kind](rng, 8)
        if kind != "two channels":
            foreign = turned(foreign, rng.choice([-1, 1]) * rng.uniform(0.25, 0.35))
        foreign *= 10 ** (-rng.uniform(0, faintest_db) / 20) / np.sqrt(power(foreign))
        samples = qpsk(rng, 8, 2 * SYMBOLS)
        start = rng.integers(2) * rng.integers(len(foreign))
        samples[start : start + len(foreign)] += foreign
        sent, error = sent_and_error(samples * 10 ** rng.uniform(-4, 2), method, 8, rng)
        assert error and len(sent) <= start + TAIL * 8, seed


@pytest.mark.parametrize(("sps", "span", "snr_db"), [(8, 4, 99), (4, 6, 99), (8, 10, 21)])
def test_sidelobes_and_noise_are_no_second_signal(sps, span, snr_db, rng):
    taps = pulses.root_raised_cosine(pulses.symbol_times(sps, span), 0.25)
    clean = pulses.interpolate(rng.choice([1, 1j, -1, -1j], 100_000), taps, sps)
    heard = clean / np.sqrt(power(clean)) + noise(rng, len(clean), snr_db)
    assert not sent_and_error(heard, "generator", sps, rng)[1]


@pytest.mark.parametrize("method", DEFENSES)
@pytest.mark.parametrize("kind", ["real IF", "wide OFDM", "4FSK", "noise"])
def test_a_short_foreign_stretch_does_not_pass_for_an_edge(kind, method, rng):
    foreign = FOREIGN[kind](rng, 8)[: 32 * 8]
    samples = np.r_[qpsk(rng, 8), foreign / np.sqrt(power(foreign)), qpsk(rng, 8)]
    sent, error = sent_and_error(samples, method, 8, rng)
    assert error and len(sent) <= SYMBOLS * 8


def test_any_join_of_two_covered_signals_passes():
    for seed in range(400):
        rng = np.random.default_rng(seed)
        sps, names = int(rng.choice([2, 4, 8])), rng.choice(COVERED, 2)
        first, second = (signal(name, 200 * sps, sps, seed=seed) for name in names)
        gain = 10 ** rng.uniform(-0.9, 0.9) * np.exp(2j * np.pi * rng.random())
        samples = np.r_[first[: -rng.integers(1, 32 * sps)], gain * second].astype(np.complex64)
        sent = defend(samples, DEFENSES["generator"], Waveform.named(names[0], sps))
        assert np.all(sent != samples), seed


@pytest.mark.parametrize("length", [13, 20, 32])
def test_a_short_preamble_and_pilots_pass_with_their_payload(length, rng):
    waveform = Waveform.named("APSK32")
    data = rng.choice(waveform.modulation.points, (2, 300))
    symbols = np.r_[rng.choice([-1, 1], length), data[0], [(1 + 1j) / 2**0.5] * length, data[1]]
    clean = modem.shape(symbols.astype(np.complex64), waveform)
    assert 10 < spr_db(clean, advdefense.defend(clean, "APSK32")) < 25


@pytest.mark.parametrize("kind", ["4FSK", "real IF", "narrow OFDM"])
def test_a_weak_signal_is_not_lost_in_silence(kind, rng):
    foreign = FOREIGN[kind](rng, 8)
    samples = np.r_[qpsk(rng, 8), 0.03 * foreign / np.sqrt(power(foreign))]
    assert "unhidden" in str(sent_and_error(samples, "generator", 8, rng)[1])


def test_a_gradient_method_mutes_the_floor_too(rng):
    samples = np.r_[noise(rng, 4000, 40), qpsk(rng, 8, 200), noise(rng, 4000, 40)]
    sent = advdefense.defend(samples, "QPSK", method="pdms", steps=2)
    assert not sent[:3850].any() and not sent[-3850:].any()
    assert spr_db(samples[4000:5600], sent[4000:5600]) < 16


def test_a_short_remnant_leaves_only_if_it_joins_a_recognised_signal(rng):
    clean, stream = (
        qpsk(rng, 8, 310),
        DefendedStream(make_defense(), Waveform.named("QPSK"), Budget()),
    )
    pieces = [stream.push(clean[:2400]), stream.flush(), stream.push(clean[2400:]), stream.flush()]
    assert spr_db(clean[2400:], np.concatenate(pieces)[2400:]) < 20
    stream.push(np.r_[clean, np.zeros(20), clean[:80]].astype(np.complex64))
    with pytest.raises(ValueError, match="too short"):
        stream.flush()


def packets(name, share_of_zeros, length, rng):
    """Each has a preamble and a random header."""
    waveform, bursts = Waveform.named(name), []
    for _ in range(20):
        data = rng.integers(0, 256, length, np.uint8)
        data[length - int(share_of_zeros * length) :] = 0
        bursts += [
            modem.modulate(np.unpackbits(np.r_[np.uint8([0xAA] * 2), data]), waveform),
            np.zeros(99),
        ]
    return np.concatenate(bursts)


@pytest.mark.parametrize("length", [28, 200])
@pytest.mark.parametrize(
    ("method", "name"), [("generator", "GFSK"), ("generator", "BPSK"), ("mimic", "QPSK")]
)
def test_packets_that_are_mostly_zeros_stop_before_any_zeros_leave(method, name, length, rng):
    clean = packets(name, 0.75, length, rng)
    sent, error = sent_and_error(clean, method, 8, rng, name)
    width = Waveform.named(name).modulation.bits_per_symbol
    assert "Scramble it" in str(error) and len(sent) <= (length // 4 + 4) * 64 // width
    assert not sent_and_error(packets(name, 0.1, length, rng), method, 8, rng, name)[1]


def test_fsk_that_favours_one_tone_stops(rng):
    clean = modem.modulate((rng.random(4000) < 0.25).astype(int), Waveform.named("GFSK"))
    with pytest.raises(ValueError, match="Scramble it"):
        advdefense.defend(clean, "GFSK")


@pytest.mark.parametrize("sps", [2, 3, 4])
def test_gfsk_mods_default_index_is_hidden_or_stops(sps, rng):
    clean = through(rng.integers(0, 256, 500, np.uint8), digital.gfsk_mod(sps))
    if sps / np.pi < 1:
        assert spr_db(clean, advdefense.defend(clean, "GFSK", sps)) < 10
    else:
        with pytest.raises(ValueError, match=r"GFSK needs an index from 0\.25 to 1\b"):
            advdefense.defend(clean, "GFSK", sps)


def test_refusals_name_the_true_cause(rng):
    parts = rng.choice([-1.0, 1.0], (2, 800))
    half_sines = np.kron(parts, np.sin(np.pi * np.arange(8) / 8))
    oqpsk = half_sines[0] + 1j * np.roll(half_sines[1], 4)
    with pytest.raises(ValueError, match="half-sine pulse is CPFSK, at half of the samples"):
        advdefense.defend(oqpsk, "OQPSK", 8)
    assert spr_db(oqpsk, advdefense.defend(oqpsk, "CPFSK", 4)) < 15

    root = pulses.root_raised_cosine(pulses.symbol_times(8), 0.35)
    raised = pulses.interpolate(parts[0] + 1j * parts[1], np.convolve(root, root), 8)
    with pytest.raises(ValueError, match=r"it is QPSK with .* a full raised cosine"):
        advdefense.defend(raised, "QPSK", 8, 0.35)
