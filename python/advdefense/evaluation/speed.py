"""Speeds in samples a second of one core's time, and the baseline that they are ratios to."""

import itertools
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from gnuradio import blocks, gr

from ..blocks.frame_sink import frame_sink
from ..blocks.intruder_sink import intruder_sink
from ..blocks.keyed_mask import keyed_mask, keyed_unmask
from ..blocks.perturber import perturber
from ..defenses import make_defense
from ..defenses.budget import Budget
from ..defenses.keyed.keys import create_key_file
from ..defenses.stream import DefendedStream
from ..flowgraphs.link import Link
from ..flowgraphs.offline import collect, play
from ..flowgraphs.running import run_checked
from ..intruders.architectures import paper_cnn
from ..link import frames
from ..phy import modem
from ..phy.waveform import Waveform
from .link_cost import sent_frames

_WAVEFORM = Waveform.named("QPSK")
_SPS = _WAVEFORM.sps


@contextmanager
def one_core() -> Iterator[None]:
    """Pins this thread, and so every thread that it starts."""
    cores, threads = os.sched_getaffinity(0), torch.get_num_threads()
    os.sched_setaffinity(0, {min(cores)})
    torch.set_num_threads(1)
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)
        torch.set_num_threads(threads)


def baseline_rate(seconds: float) -> float:
    """20-step L2 PGD on the paper's CNN in plain PyTorch, at the better of two batch sizes."""
    network = paper_cnn(8, _SPS).eval().requires_grad_(False)

    def attack(batch: int) -> None:
        clean, labels = torch.randn(batch, 2, 128), torch.zeros(batch, dtype=torch.long)
        delta = torch.zeros_like(clean)
        for _ in range(20):
            loss = torch.nn.functional.cross_entropy(
                network(clean + delta.requires_grad_()), labels
            )
            (step,) = torch.autograd.grad(loss, delta)
            step = step / step.norm(dim=(1, 2), keepdim=True).clamp_min(1e-12)
            delta = (delta.detach() + 0.2 * step).renorm(2, 0, 3.0)

    def rate(batch: int) -> float:
        attack(batch)
        start, count = time.process_time(), 0
        while time.process_time() - start < seconds / 2:
            attack(batch)
            count += batch * 128
        return count / (time.process_time() - start)

    return max(rate(16), rate(64))


def _rate(stages: Callable[[], list[Any]], chunk: np.ndarray, seconds: float) -> float:
    """Input items a second through a whole flowgraph, its source and its end included."""
    line, fed = stages(), 0

    def repeated() -> Iterator[np.ndarray]:
        nonlocal fed
        while not fed or time.process_time() - start < seconds:
            fed += len(chunk)
            yield chunk

    flowgraph, source = gr.top_block(), play(repeated())
    if line[-1].output_signature().max_streams():
        line.append(blocks.null_sink(gr.sizeof_gr_complex))
    flowgraph.connect(source, *line)
    if isinstance(line[-1], intruder_sink):  # verdicts are built only for a listener
        flowgraph.msg_connect(line[-1], "verdict", blocks.message_debug(), "store")
    start = time.process_time()
    run_checked(flowgraph, source, *line)
    return fed / (time.process_time() - start)


def _signal(samples: int) -> np.ndarray:
    """A stretch that joins onto itself, as a modulator's stream would."""
    bits = np.random.default_rng(0).integers(0, 2, 2 * samples // _SPS)
    return modem.modulate(np.tile(bits, 2), _WAVEFORM)[samples:]


def perturber_rate(seconds: float, method: str = "generator", model: Path | None = None) -> float:
    size = make_defense(method, _SPS, model).work_size
    return _rate(
        lambda: [perturber("QPSK", method=method, model=model)], _signal(4 * size), seconds
    )


def intruder_rate(seconds: float) -> float:
    return _rate(lambda: [intruder_sink()], _signal(1 << 18), seconds)


def receiver_rate(seconds: float, modulation: str) -> float:
    link = Link(modulation)
    return _rate(lambda: [link.receiver(), frame_sink()], sent_frames(link, None, 8), seconds)


def keyed_rates(seconds: float) -> tuple[float, float]:
    """Of the mask and the unmask, as their output symbols times 8 samples."""
    symbols = modem.map_bits(
        np.random.default_rng(0).integers(0, 2, 64 * frames.DATA), _WAVEFORM.modulation
    )
    with tempfile.TemporaryDirectory() as folder:
        create_key_file(key_file := Path(folder, "key"))
        masked = collect(play([symbols]), keyed_mask("QPSK", key_file))
        growth = len(masked) / len(symbols)
        return (
            _rate(lambda: [keyed_mask("QPSK", key_file)], symbols, seconds) * growth * _SPS,
            _rate(lambda: [keyed_unmask(key_file)], masked, seconds) / growth * _SPS,
        )


def added_delay(method: str = "generator", model: Path | None = None) -> int:
    """The most samples that the defence holds, fed a symbol at a time."""
    stream = DefendedStream(make_defense(method, _SPS, model), _WAVEFORM, Budget())
    symbols = _signal(2048).reshape(-1, _SPS)
    return max(itertools.accumulate(_SPS - len(stream.push(symbol)) for symbol in symbols))
