"""Get back the waveform in a cloaked recording."""

import argparse
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from . import cloaking
from .reply import Report

if TYPE_CHECKING:
    import numpy as np

_SURE_SNR_DB = 0.0  # on the air. Above it, the right key opens nearly every frame of version 1.


def add_arguments(parser: argparse.ArgumentParser) -> None:
    cloaking.add_arguments(parser, "the cloaked recording")


def run(arguments: argparse.Namespace) -> Report:
    from ..blocks.uncloak import uncloak
    from ..blocks.uncloaked_sink import UncloakedSink
    from ..defenses.first_cloak.receiver import Counts
    from ..flowgraphs.offline import play, run_chain
    from ..recordings.writing import write_recording

    recording, bandwidth = cloaking.open_input(arguments)
    block, old = uncloak(arguments.key_file, bandwidth), Counts()
    chunks = recording.require_iq(", so it is not a cloak's output").chunks()
    rate = recording.sample_rate and recording.sample_rate / cloaking.rate_ratio(bandwidth)
    with write_recording(arguments.output, rate, recording.frequency, may_be_real=True) as writer:
        sink = UncloakedSink(writer, block)
        if bandwidth != cloaking.ALL:
            chunks = _reading_version_1(chunks, arguments, float(bandwidth), block, sink, old)
        run_chain(play(chunks), block, sink)
        if not block.frames() and not old.frames:
            raise ValueError(_why_none(block.rejected(), old, bandwidth))

    counts = block.counts()
    is_cut_short = counts.is_in_burst
    frames, rejected = counts.frames + old.frames, counts.rejected + old.rejected
    known_lost = counts.lost + old.lost + (counts.earlier or 0)
    is_exact = counts.earlier is not None and not is_cut_short
    remarks = [
        f"{arguments.output}: {sink.samples} samples, from {frames} frames",
        f"{known_lost} more were lost" if is_exact else f"at least {known_lost} more were lost",
        *[f"{sink.zeros} samples are zeros in their place"] * bool(sink.zeros),
        *["the recording starts after its sender did"] * (counts.earlier != 0),
        *["it is cut short, since its last burst has no end"] * is_cut_short,
        *[f"{counts.replayed} replayed frames were dropped"] * bool(counts.replayed),
    ]
    return Report(
        "; ".join(remarks),
        {
            "samples": sink.samples,
            "frames": frames,
            "frames_lost": known_lost if is_exact else None,
            "frames_rejected": rejected,
            "frames_replayed": counts.replayed,
            "cut_short": is_cut_short,
            "bandwidth": bandwidth,
            "sample_rate": rate,
        },
    )


def _reading_version_1(
    chunks: Iterator["np.ndarray"],
    arguments: argparse.Namespace,
    bandwidth: float,
    block: Any,
    sink: Any,
    counts: Any,
) -> Iterator["np.ndarray"]:
    """Shows the chunks to version 1's reader too, until the block opens a frame."""
    from ..defenses.first_cloak.receiver import Receiver
    from ..defenses.keyed.keys import load_key

    reader = Receiver(load_key(arguments.key_file), bandwidth, counts)
    for chunk in chunks:
        if counts.frames or not block.frames():
            sink.write_frames(reader.push(chunk), reader.geometry.length)
        if not counts.frames:
            yield chunk
    sink.write_frames(reader.finish(), reader.geometry.length)


def _why_none(rejected: int, old: Any, bandwidth: float | str) -> str:
    if rejected:
        return f"found {rejected} cloaked frames under this key, but all are too weak or damaged"
    if old.rejected:
        is_weak = old.snr < 10 ** (_SURE_SNR_DB / 10)
        return f"found {old.rejected} cloaked frames of version 1, but none opens: " + (
            "they are too weak, or the key is wrong" if is_weak else "the key is not the sender's"
        )
    width = "all" if bandwidth == cloaking.ALL else f"{bandwidth:.4g} of the sample rate"
    return (
        f"found no cloaked frames for a bandwidth of {width}. Without the right key they look like "
        "noise, so either the key is not the sender's, or the bandwidth or the sample rate is not, "
        "or the signal is under about 2 dB"
    )
