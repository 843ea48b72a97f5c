"""A signal, and ways to store and read it, for the tests of recordings."""

import json

import numpy as np
from gnuradio.advdefense.recordings.reading import open_recording
from support import signal

# On the 8-bit grid, so that every format holds it exactly.
SAMPLES = (np.round(signal("QPSK", 3000) * 60) / 128).astype(np.complex64)
VALUES = SAMPLES.view(np.float32).astype(np.float64)


def read(path, format=None):
    return np.concatenate(list(open_recording(path, format).require_iq().chunks()))


def stored(dtype):
    dtype = np.dtype(dtype)
    full = 1 if dtype.kind == "f" else 2.0 ** (8 * dtype.itemsize - 1)
    return (VALUES * full + full * (dtype.kind == "u")).astype(dtype).tobytes()


def write_sigmf(folder, data, datatype="cf32_le", captures=(), annotations=(), **fields):
    top = {"core:datatype": datatype, "core:version": "1.0.0"} | {
        f"core:{k}": v for k, v in fields.items()
    }
    meta = {"global": top, "captures": list(captures), "annotations": list(annotations)}
    (folder / "a.b.sigmf-meta").write_text(json.dumps(meta))
    (folder / "a.b.sigmf-data").write_bytes(data)
    return folder / "a.b.sigmf-meta"
