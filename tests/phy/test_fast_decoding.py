import numpy as np
import pytest
from gnuradio import blocks, gr
from gnuradio.advdefense.bindings.native_kernels import batch_viterbi, slice_to_bits
from gnuradio.advdefense.blocks.coding import decoder
from gnuradio.advdefense.phy import fast_decoding, modem
from gnuradio.advdefense.phy.codes import CODES
from gnuradio.advdefense.phy.modulations import MODULATIONS

every_code = pytest.mark.parametrize("code", CODES.values(), ids=list(CODES))


def noisy(code, count, length, flip_rate):
    rng = np.random.default_rng(count)
    payload = rng.integers(0, 2, (count, length), np.uint8)
    coded = code.encode(payload)
    return payload, coded ^ (rng.random(coded.shape) < flip_rate)


def stock_decode(code, coded):
    flowgraph, sink, stock = gr.top_block(), blocks.vector_sink_b(), decoder(code.rate)
    flowgraph.connect(blocks.vector_source_b(coded.ravel().tolist()), stock, sink)
    flowgraph.run()
    return np.array(sink.data(), np.uint8).reshape(len(coded), -1)


@every_code
@pytest.mark.parametrize("flip_rate", [0.05, 0.5])
def test_it_finds_code_words_as_near_as_gr_trellis_does(code, flip_rate):
    # Equal paths may fall either way, so distances are compared.
    payload, coded = noisy(code, 20, code.block_payload, flip_rate)
    coded[:, -60:] = code.encode(payload)[:, -60:]  # neither decoder returns its guess of the tail
    ours, stock = fast_decoding.decode(code, coded), stock_decode(code, coded)
    distances = [(code.encode(bits) != coded).sum(1) for bits in (ours, stock)]
    np.testing.assert_array_equal(*distances)
    assert np.mean(stock != payload) > 0
    assert np.mean(ours != payload) == pytest.approx(np.mean(stock != payload), rel=0.3)


@every_code
def test_it_corrects_sparse_errors_as_gr_trellis_does(code):
    payload, coded = noisy(code, 3, code.block_payload, 0)
    coded[:, 5::40] ^= 1
    np.testing.assert_array_equal(fast_decoding.decode(code, coded), payload)
    np.testing.assert_array_equal(stock_decode(code, coded), payload)


@every_code
@pytest.mark.usefixtures("each_instruction_set")
@pytest.mark.parametrize("count, length, flip_rate", [(1, 2, 0.5), (67, 90, 0.5), (5, 900, 1.0)])
def test_every_instruction_set_matches_the_plain_decoder(code, count, length, flip_rate):
    _, coded = noisy(code, count, length, flip_rate)
    np.testing.assert_array_equal(fast_decoding.decode(code, coded), code.decode(coded))


def test_no_blocks_decode_to_none():
    assert fast_decoding.decode(CODES["1/2"], np.zeros((0, 40), np.uint8)).shape == (0, 12)


@pytest.mark.parametrize(
    "inputs, next_state, output_word, message",
    [
        (3, [0] * 32, [0] * 32, "1 or 2 inputs"),
        (1, [0, 2, 0, 2, 1, 3, 1, 3], [0] * 7, "two tables"),
        (1, [0, 2, 0, 2, 1, 3, 1, -1], [0] * 8, "does not exist"),
        (1, [0, 2, 0, 2, 1, 3, 1, 3], [4] * 8, "does not exist"),
        (1, [0] * 8, [0] * 8, "as many branches"),
        (1, [0, 0, 1, 1, 2, 2, 3, 3], [0] * 8, "memory is too long"),
    ],
)
def test_a_wrong_trellis_is_refused(inputs, next_state, output_word, message):
    with pytest.raises(ValueError, match=message):
        batch_viterbi(inputs, 2, next_state, output_word)


def test_wrong_shapes_are_refused():
    with pytest.raises(ValueError, match="a multiple of 3"):
        fast_decoding.decode(CODES["2/3"], np.zeros((1, 31), np.uint8))
    with pytest.raises(ValueError, match="constellation points"):
        slice_to_bits(np.zeros(4, np.complex64), [1, 1j, -1])


@pytest.mark.parametrize("modulation", MODULATIONS.values(), ids=list(MODULATIONS))
def test_hard_decisions_match_the_plain_slicer(modulation):
    symbols = np.random.default_rng(0).normal(size=(3, 802)).astype(np.float32).view(np.complex64)
    np.testing.assert_array_equal(
        fast_decoding.slice_symbols(symbols, modulation), modem.slice_symbols(symbols, modulation)
    )
