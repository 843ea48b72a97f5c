import numpy as np
import pytest
import torch
from gnuradio.advdefense.attacks.descent import unit_norm
from gnuradio.advdefense.defenses.smooth_ber import SmoothBer
from gnuradio.advdefense.defenses.spsa import Spsa
from gnuradio.advdefense.phy import fast_decoding, modem
from gnuradio.advdefense.phy.block_receiver import MARGIN_SYMBOLS, BlockReceiver
from gnuradio.advdefense.phy.codes import CODES
from gnuradio.advdefense.phy.modulations import PAPER_CLASSES
from gnuradio.advdefense.phy.waveform import Waveform
from scipy.special import erfc

CODE = CODES["2/3"]


def clean_rows(waveform, count, late=0):
    length = 128 + 2 * MARGIN_SYMBOLS * waveform.sps
    signal = modem.random_signal(waveform, (count, length + late), np.random.default_rng(1))
    return torch.from_numpy(signal[:, late:].copy())


def cosines(first, second):
    return (unit_norm(first) * unit_norm(second).conj()).real.sum(1)


@pytest.mark.parametrize("name", PAPER_CLASSES)
@pytest.mark.parametrize("sps, late, gain", [(8, 0, 1), (8, 3, 0.8 * np.exp(0.3j)), (4, 1, 1.2)])
def test_the_simulated_receiver_decides_as_the_real_one(name, sps, late, gain):
    waveform = Waveform.named(name, sps)
    clean = clean_rows(waveform, 6, late)
    receiver = BlockReceiver(clean * complex(gain), waveform)
    heard = clean + 0.5 * torch.randn(
        clean.shape, dtype=clean.dtype, generator=torch.manual_seed(0)
    )
    timing = -late % sps
    if waveform.modulation.is_fsk:  # its eye is as open half a sample to either side
        assert ((receiver.timing - timing + 1) % sps <= 2).all()
        timing = receiver.timing[:] = int(receiver.timing[0])
    centres = receiver.margin + timing + np.arange(-2 * sps, 128 + 2 * sps, sps)
    real = modem.detect(modem.receive_filter(heard.numpy(), waveform), waveform, centres)
    ours = receiver.symbols(heard * complex(gain)).numpy()
    decisions = [modem.slice_symbols(symbols, waveform.modulation) for symbols in (ours, real)]
    assert np.mean(decisions[0] != decisions[1]) < 0.01


@pytest.mark.parametrize("code", CODES.values(), ids=list(CODES))
def test_decoding_the_flips_alone_counts_as_decoding_the_real_code_words(code):
    rng = np.random.default_rng(0)
    payload = rng.integers(0, 2, (2000, 160), np.uint8)
    coded, flips = code.encode(payload), (rng.random((2000, 120)) < 0.06).astype(np.uint8)
    coded[:, 60:180] ^= flips
    real = (fast_decoding.decode(code, coded) != payload).sum(1)
    ours = Spsa(code, 20, 1, 0.1).decoded_errors(flips)
    assert ours.mean() == pytest.approx(real.mean(), rel=0.2)


@pytest.mark.parametrize(
    "name, distance, per_bit", [("QPSK", 2**-0.5, 1), ("QAM16", 0.1**0.5, 0.75)]
)
def test_the_smooth_uncoded_ber_matches_the_closed_form(name, distance, per_bit):
    waveform, snr_db = Waveform.named(name), 0.0
    rows = clean_rows(waveform, 100)
    estimate = SmoothBer(CODE, snr_db, 0).uncoded_ber(BlockReceiver(rows, waveform), rows)
    assert estimate.mean() == pytest.approx(per_bit * erfc(distance * 8**0.5) / 2, rel=0.03)


@pytest.mark.parametrize("code", CODES.values(), ids=list(CODES))
def test_the_smooth_coded_ber_is_near_the_real_decoders(code):
    waveform, rng = Waveform.named("QPSK"), np.random.default_rng(0)
    rows = clean_rows(waveform, 4)
    receiver, smooth = BlockReceiver(rows, waveform), SmoothBer(code, -5.0, 0)
    payload = rng.integers(0, 2, (64, code.block_payload), np.uint8)
    coded = code.encode(payload)
    coded ^= rng.random(coded.shape) < float(smooth.uncoded_ber(receiver, rows).mean())
    real = np.mean(fast_decoding.decode(code, coded) != payload)
    assert smooth.coded_ber(receiver, rows).mean() == pytest.approx(real, rel=0.35)


def disturbed_qam64(count):
    waveform, rng = Waveform.named("QAM64"), torch.Generator().manual_seed(0)
    rows = clean_rows(waveform, count)
    sent = rows + 0.5 * torch.randn(rows.shape, dtype=rows.dtype, generator=rng)
    return BlockReceiver(rows, waveform), sent, rng


def test_spsa_and_the_smooth_estimate_agree_and_pooling_blurs_spsa():
    receiver, sent, rng = disturbed_qam64(24)
    smooth = SmoothBer(CODE, 60, 0.1).gradient(receiver, sent, rng)
    alone = Spsa(CODE, 60, 400, 0.1).gradient(receiver, sent, rng)
    pooled = Spsa(CODE, 60, 400, 0.1, pooled=True).gradient(receiver, sent, rng)
    assert cosines(alone, smooth).mean() > 0.4
    assert 0.05 < cosines(pooled, smooth).mean() < 0.6 * cosines(alone, smooth).mean()
    slopes = [(estimate * unit_norm(smooth).conj()).real.sum() for estimate in (alone, smooth)]
    assert 0.5 < slopes[0] / slopes[1] < 2


def test_spsa_is_exactly_zero_where_no_probe_causes_an_error():
    waveform = Waveform.named("BPSK")
    rows = clean_rows(waveform, 3)
    estimate = Spsa(CODE, 20, 400, 0.1).gradient(
        BlockReceiver(rows, waveform), rows, torch.manual_seed(0)
    )
    assert not estimate.any()
