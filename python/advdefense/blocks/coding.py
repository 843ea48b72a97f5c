"""The convolutional encoder and its hard-decision Viterbi decoder, from stock blocks."""

import numpy as np
from gnuradio import blocks, digital, gr, trellis

from ..phy.codes import BLOCK_BITS, TAIL_BITS, Code, find_code, unpack
from .chain import Chain

# A transmitter's buffers run full. At their usual size, those that hold bits would keep a change
# of modulation off the air for hundreds of frames.
BIT_BUFFER = 4096


def state_machine(code: Code) -> trellis.fsm:
    return trellis.fsm(code.inputs, code.outputs, [taps for row in code.generators for taps in row])


class encoder(Chain):
    """Bits to coded bits, one a byte, in blocks of 2,304 that each end in state 0."""

    def __init__(self, code_rate: str = "2/3") -> None:
        code = find_code(code_rate)
        add_tail = blocks.stream_mux(gr.sizeof_char, [code.block_payload, TAIL_BITS])
        stages = (
            add_tail,
            blocks.pack_k_bits_bb(code.inputs),
            trellis.encoder_bb(state_machine(code), 0),
            blocks.unpack_k_bits_bb(code.outputs),
        )
        for stage in stages:
            stage.set_max_output_buffer(BIT_BUFFER)
        super().__init__("encoder", *stages)
        self.connect(blocks.null_source(gr.sizeof_char), (add_tail, 1))


class decoder(Chain):
    """The inverse of `encoder`, a block at a time. Its input must start with a block."""

    def __init__(self, code_rate: str = "2/3") -> None:
        code = find_code(code_rate)
        # Between vectors of zeros and ones, squared Euclidean distance is Hamming distance.
        words = unpack(np.arange(1 << code.outputs), code.outputs).astype(float).tolist()
        steps = BLOCK_BITS // code.outputs
        super().__init__(
            "decoder",
            blocks.uchar_to_float(),
            trellis.viterbi_combined_fb(
                state_machine(code), steps, 0, 0, code.outputs, words, digital.TRELLIS_EUCLIDEAN
            ),
            blocks.unpack_k_bits_bb(code.inputs),
            blocks.keep_m_in_n(
                gr.sizeof_char, code.block_payload, code.block_payload + TAIL_BITS, 0
            ),
        )
