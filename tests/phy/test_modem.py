import numpy as np
import pytest
from gnuradio import advdefense, analog, digital, dtv, filter
from gnuradio.advdefense.phy import modem
from gnuradio.advdefense.phy.codes import BLOCK_BITS, CODES
from gnuradio.advdefense.phy.modulations import MODULATIONS, PAPER_CLASSES, find_modulation
from gnuradio.advdefense.phy.waveform import Waveform
from scipy.special import erfc
from support import demodulate, modulations_at, noise, power, signal, through


def q(x):
    return erfc(x / 2**0.5) / 2


@pytest.mark.parametrize(
    ("spelling", "name"),
    [
        ("psk8", "8PSK"),
        ("16QAM", "QAM16"),
        ("16-qam", "QAM16"),
        ("qam_64", "QAM64"),
        ("4-PAM", "PAM4"),
        ("16APSK", "APSK16"),
        ("32-apsk", "APSK32"),
        ("FSK4", "4FSK"),
        ("O-QPSK", "OQPSK"),
        ("pi/4-QPSK", "PI4QPSK"),
        ("π/4 DQPSK", "PI4QPSK"),
    ],
)
def test_usual_spellings(spelling, name):
    assert find_modulation(spelling).name == name


def test_bad_settings_name_the_cause():
    with pytest.raises(ValueError, match="expected one of GFSK"):
        Waveform.named("OFDM")
    with pytest.raises(ValueError, match="whole number"):
        Waveform.named("QPSK", sps=2.5)
    with pytest.raises(ValueError, match="roll-off"):
        Waveform.named("QPSK", rolloff=float("nan"))
    with pytest.raises(ValueError, match="OQPSK needs an even number"):
        Waveform.named("OQPSK", sps=5)


@pytest.mark.parametrize("name", [*PAPER_CLASSES, "GMSK", "4FSK", "OQPSK", "PI4QPSK"])
def test_gray_coded_at_unit_power(name):
    points = np.array(MODULATIONS[name].points)
    distances = np.abs(points[:, None] - points)
    neighbours = np.argwhere(np.isclose(distances, distances[distances > 0].min()))
    assert all(int(a ^ b).bit_count() == 1 for a, b in neighbours)
    assert power(signal(name, 200_000)) == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize("rolloff", [0.2, 0.25, 0.5, 1.0])
def test_pulse_is_the_stock_root_raised_cosine(rolloff):
    ours = Waveform.named("QPSK", 8, rolloff).transmit_taps
    stock = np.array(filter.firdes.root_raised_cosine(1, 8, 1, rolloff, 81))
    assert np.abs(ours / ours.sum() - stock).max() < 1e-3 * stock.max()


@pytest.mark.parametrize("sps", [2, 5, 8])
def test_fsk_is_the_stock_modulators(sps, rng):
    bits = rng.integers(0, 2, 400).astype(np.uint8)
    stock = {
        "GFSK": digital.gfsk_mod(sps, np.pi / sps, 0.35, do_unpack=False),
        "GMSK": digital.gmsk_mod(sps, do_unpack=False),
        "CPFSK": analog.cpfsk_bc(0.5, 1.0, sps),
    }
    for name, block in stock.items():
        ours = modem.modulate(bits, Waveform.named(name, sps))
        assert np.abs(through(bits, block) - ours).max() < 2e-3


def test_4fsk_is_the_stock_continuous_phase_modulator(rng):
    symbols, waveform = rng.choice([-3, -1, 1, 3], 400), Waveform.named("4FSK")
    stock = through(symbols.astype(np.uint8), digital.cpmmod_bc(analog.cpm.LREC, 0.5, 8, 1))
    assert np.abs(stock - waveform.shape(symbols)).max() < 2e-3


@pytest.mark.parametrize(
    ("name", "stock"), [("APSK16", dtv.MOD_16APSK), ("APSK32", dtv.MOD_32APSK)]
)
def test_apsk_is_the_stock_dvb_s2_constellation(name, stock):
    points = np.array(MODULATIONS[name].points)
    values = np.resize(np.arange(len(points), dtype=np.uint8), 64_800)
    mapper = dtv.dvbs2_modulator_bc(dtv.FECFRAME_NORMAL, dtv.C3_4, stock, dtv.INTERPOLATION_OFF)
    theirs = through(values, mapper)[: len(points)]
    assert np.abs(theirs / np.sqrt(power(theirs)) - points).max() < 1e-5


def test_the_kinds_of_qpsk_differ_as_they_should(rng):
    bits = rng.integers(0, 2, 2000)
    plain, staggered, rotating = (
        modem.modulate(bits, Waveform.named(name)) for name in ("QPSK", "OQPSK", "PI4QPSK")
    )
    assert np.array_equal(staggered.real, plain.real)
    assert np.array_equal(staggered.imag[4:], plain.imag[:-4])
    symbols = modem.receive_filter(rotating, Waveform.named("QPSK"))[40:-40:8]
    steps = np.degrees(np.angle(symbols[1:] * symbols[:-1].conj()))
    assert set(np.round(steps / 15) * 15) == {-135, -45, 45, 135}


@pytest.mark.parametrize(("name", "sps"), modulations_at(3, 4, 8))
def test_twin_matches_the_blocks(name, sps, rng):
    waveform = Waveform.named(name, sps, 0.35)
    bits = rng.integers(0, 2, 3000).astype(np.uint8)
    sent = through(bits, advdefense.modulator(name, sps, 0.35))
    twin = modem.modulate(bits, waveform)
    assert np.abs(sent[: len(twin)] - twin).max() < 5e-3

    received = sent + noise(rng, len(sent), -4)
    ours, stock = (
        demodulate(received, waveform),
        through(received, advdefense.demodulator(name, sps, 0.35)),
    )
    count = min(len(ours), len(stock))
    assert count > 2900
    assert np.count_nonzero(ours[:count] != stock[:count]) <= 1
    assert np.any(ours[:2900] != bits[:2900])


@pytest.mark.parametrize(
    ("name", "es_n0_db", "closed_form"),
    [
        ("BPSK", 4, lambda snr: q(np.sqrt(2 * snr))),
        ("QPSK", 7, lambda snr: q(np.sqrt(snr))),
        ("OQPSK", 7, lambda snr: q(np.sqrt(snr))),
        ("PI4QPSK", 7, lambda snr: q(np.sqrt(snr))),
        ("8PSK", 11, lambda snr: 2 / 3 * q(np.sqrt(2 * snr) * np.sin(np.pi / 8))),
        ("PAM4", 10, lambda snr: 3 / 4 * q(np.sqrt(2 * snr / 5))),
        ("QAM16", 13, lambda snr: 3 / 4 * q(np.sqrt(snr / 5))),
        ("QAM64", 19, lambda snr: 7 / 12 * q(np.sqrt(snr / 21))),
    ],
)
@pytest.mark.parametrize("sps", [3, 8])
def test_uncoded_ber_is_the_closed_form(sps, name, es_n0_db, closed_form, rng):
    sps += name == "OQPSK" and sps % 2
    waveform, bits = Waveform.named(name, sps), rng.integers(0, 2, 180_000)
    sent = modem.modulate(bits, waveform)
    received = demodulate(sent + noise(rng, len(sent), es_n0_db - 10 * np.log10(sps)), waveform)
    ber = np.mean(received != bits[: len(received)])
    assert ber == pytest.approx(closed_form(10 ** (es_n0_db / 10)), rel=0.07)


@pytest.mark.parametrize("rate", CODES)
def test_codes_match_gr_trellis_and_correct_errors(rate, rng):
    code = CODES[rate]
    payload = rng.integers(0, 2, (4, code.block_payload)).astype(np.uint8)
    coded = code.encode(payload)
    assert np.array_equal(through(payload.ravel(), advdefense.encoder(rate)), coded.ravel())

    damaged = coded ^ (np.arange(BLOCK_BITS) % 47 == 0).astype(np.uint8)
    assert np.array_equal(code.decode(damaged), payload)
    assert np.array_equal(through(damaged.ravel(), advdefense.decoder(rate)), payload.ravel())
