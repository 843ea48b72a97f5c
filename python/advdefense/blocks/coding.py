"""The convolutional encoder and its hard-decision Viterbi decoder, from gr-trellis."""

import numpy as np
from gnuradio import blocks, digital, gr, trellis

from ..phy.codes import BLOCK_BITS, TAIL_BITS, Code, find_code, unpack
from .chain import Chain
from .stages import group_stages

# A transmitter's buffers run full. At their usual size, those that hold bits would keep a change
# of modulation off the air for hundreds of frames.
BIT_BUFFER = 4096


def state_machine(code: Code) -> trellis.fsm:
    return trellis.fsm(code.inputs, code.outputs, [taps for row in code.generators for taps in row])


class encoder(Chain):
    """Takes bits to coded bits, one a byte, in code blocks of 2,304 that each end in state 0.

    Random bits fill the last code block of a finite stream.

    Parameters:
        code_rate: "2/3" or "1/2".
    """

    def __init__(self, code_rate: str = "2/3") -> None:
        code = find_code(code_rate)
        stages = (
            *group_stages(code.block_payload, TAIL_BITS),
            blocks.pack_k_bits_bb(code.inputs),
            trellis.encoder_bb(state_machine(code), 0, BLOCK_BITS // code.outputs),
            blocks.unpack_k_bits_bb(code.outputs),
        )
        for stage in stages:
            stage.set_max_output_buffer(BIT_BUFFER)
        super().__init__("encoder", *stages)


class decoder(Chain):
    """Undoes an `encoder` of the same `code_rate`. Its input must start with a code block."""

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
