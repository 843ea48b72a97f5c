"""Get back the waveform in a cloaked recording."""

import argparse

from . import cloaking
from .report import Report

_SURE_SNR_DB = 0.0  # on the air. Above it, the right key opens nearly every frame.


def add_arguments(parser: argparse.ArgumentParser) -> None:
    cloaking.add_arguments(parser, "the cloaked recording")


def run(arguments: argparse.Namespace) -> Report:
    from ..blocks.uncloak import uncloak

    recording, bandwidth = cloaking.open_input(arguments)
    block = uncloak(arguments.key_file, bandwidth)
    with cloaking.converted(arguments, recording, block) as samples:
        if not block.frames():
            raise ValueError(_why_none(block.rejected(), block.snr_db(), bandwidth))
    return Report(
        f"{arguments.output}: {samples} samples, from {block.frames()} frames; "
        f"{block.frames_lost()} more were lost, and are zeros",
        {
            "samples": samples,
            "frames": block.frames(),
            "frames_lost": block.frames_lost(),
            "frames_rejected": block.rejected(),
            "bandwidth": bandwidth,
        },
    )


def _why_none(rejected: int, snr_db: float, bandwidth: float) -> str:
    if not rejected:
        return (
            f"found no cloaked frames for a bandwidth of {bandwidth:.4g} of the sample rate; "
            "the bandwidth and the sample rate must be the sender's"
        )
    found = f"found {rejected} cloaked frames, but none opens"
    if snr_db < _SURE_SNR_DB:
        return f"{found}: at an SNR of {snr_db:.1f} dB they are too weak, or the key is wrong"
    return f"{found}: the key is not the sender's"
