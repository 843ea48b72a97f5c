"""The whole link across lock() and restarts, with no references kept, and how a failure ends."""

import gc
import subprocess
import sys
import weakref

import numpy as np
import pytest
from gnuradio import advdefense, blocks, gr
from gnuradio.advdefense.flowgraphs.link import Link
from gnuradio.advdefense.schemes import make_scheme
from support import signal, wait_until


def lock_and_unlock(flowgraph):
    flowgraph.lock()
    flowgraph.unlock()


def restart(flowgraph):
    flowgraph.stop()
    flowgraph.wait()
    flowgraph.start()


@pytest.mark.parametrize("interrupt", [lock_and_unlock, restart])
@pytest.mark.parametrize(("name", "is_keyed"), [("GFSK", False), ("QAM64", False), ("8PSK", True)])
def test_the_whole_link_carries_on(name, is_keyed, interrupt, key_file):
    link, flowgraph = (
        Link(name, scheme=make_scheme("keyed" if is_keyed else None, key_file)),
        gr.top_block(),
    )
    line = [
        advdefense.frame_source(name),
        *link.transmit_stages(),
        advdefense.dac_limiter(),
        advdefense.front_end(40, 0.002, 20),
        link.receiver(),
        sink := advdefense.frame_sink(),
    ]
    flowgraph.connect(*line)
    flowgraph.start()
    try:
        for _ in range(3):
            interrupt(flowgraph)
            before, lost = sink.frames(), sink.frames_lost()
            wait_until(lambda before=before: sink.frames() > before + 15, 30)
            assert sink.frames_lost() - lost < 150  # what the buffers hold
    finally:
        flowgraph.stop()
        flowgraph.wait()
    assert sink.bits() > 50_000 and sink.errors() == 0
    assert not [block.error for block in line if block.error]


FORGOTTEN = {
    "intruder_sink": lambda key: [advdefense.intruder_sink()],
    "resilient_classifier": lambda key: [advdefense.resilient_classifier()],
    "dac_limiter": lambda key: [advdefense.dac_limiter()],
    "pdms": lambda key: [advdefense.perturber("QPSK", method="pdms", steps=1)],
    "adversarial_channel": lambda key: [advdefense.adversarial_channel()],
    "keyed": lambda key: [advdefense.keyed_mask("QPSK", key), advdefense.keyed_unmask(key)],
    "receiver": lambda key: [
        advdefense.front_end(),
        advdefense.receiver("QPSK"),
        advdefense.frame_sink(),
    ],
    "ideal": lambda key: [advdefense.demodulator("QPSK"), advdefense.decoder()],
}


@pytest.mark.parametrize("case", FORGOTTEN)
def test_no_block_needs_a_reference(case, key_file):
    flowgraph, line = gr.top_block(), FORGOTTEN[case](key_file)
    if (output := line[-1].output_signature()).max_streams():
        line.append(blocks.null_sink(output.sizeof_stream_item(0)))
    flowgraph.connect(source := blocks.vector_source_c(signal("QPSK", 8192).tolist()), *line)
    del line
    gc.collect()
    flowgraph.run()
    assert source.nitems_written(0) == 8192


def test_a_block_is_freed_with_its_flowgraph():
    flowgraph, source = gr.top_block(), advdefense.frame_source("QPSK", frames=1)
    flowgraph.connect(source, advdefense.transmitter("QPSK"), sink := blocks.vector_sink_c())
    reference = weakref.ref(source)
    del source
    flowgraph.run()
    assert reference() is not None and np.any(sink.data())
    del flowgraph, sink
    gc.collect()
    gc.collect()
    assert reference() is None


@pytest.mark.parametrize(("ending", "status"), [("", 1), ("print(block.error)", 0)])
def test_a_script_that_never_asks_about_a_failure_exits_with_status_1(ending, status):
    script = f"""
from gnuradio import advdefense, blocks, gr
flowgraph, block = gr.top_block(), advdefense.perturber("QPSK")
flowgraph.connect(blocks.vector_source_c([float("nan")]), block, blocks.null_sink(8))
flowgraph.run()
print("ran")
{ending}
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.returncode == status and "ran" in result.stdout and "not finite" in result.stderr
