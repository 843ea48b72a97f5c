"""Name what is wrong with this install. It opens no device."""

import argparse
import importlib
import importlib.metadata
import inspect
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from .reply import Report

TORCH_ADVICE = (
    "./run installs its CPU build when a command first needs it; for other installs, see "
    "docs/install.md"
)
_OUR_BLOCK_FILE = "advdefense_perturber.block.yml"
# Exits 0 if the Python that runs it has our package.
_FIND_US = "import importlib.util as u, sys; sys.exit(not u.find_spec('gnuradio.advdefense'))"


class _Advice(Exception):
    """Something that only some users need is missing."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    pass


def run(arguments: argparse.Namespace) -> Report:
    checks: dict[str, Callable[[], str]] = {
        "GNU Radio": _gnuradio,
        "NumPy": _numpy,
        "compiled blocks": _compiled_blocks,
        "instruction set": _instruction_set,
        "generator": _generator,
        "models": _models,
        "Companion": _companion,
        "USRP driver": lambda: _driver("uhd", "gnuradio and uhd-host"),
        "Soapy driver": _soapy,
        "virtual radio": _virtual_radio,
    }
    results = {}
    for name, check in checks.items():
        try:
            results[name] = {"status": "ok", "detail": check()}
        except _Advice as advice:
            results[name] = {"status": "note", "detail": str(advice)}
        except Exception as error:  # a broken install can raise anything
            results[name] = {"status": "fault", "detail": " ".join(str(error).split())}
    faults = [name for name, result in results.items() if result["status"] == "fault"]
    lines = [f"{result['status']:<7}{name}: {result['detail']}" for name, result in results.items()]
    return Report("\n".join(lines), results, f"faults in {', '.join(faults)}" if faults else "")


def _python(code: str) -> subprocess.CompletedProcess[str]:
    """A mismatched library can crash the interpreter, so such checks get their own."""
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)


def _gnuradio() -> str:
    import gnuradio

    ours = f"{sys.version_info.major}{sys.version_info.minor}"
    modules = [
        path for folder in gnuradio.__path__ for path in Path(folder).glob("gr/gr_python.*so")
    ]
    if not modules:
        raise RuntimeError(
            f"{sys.executable} does not see it. Make the virtual environment with "
            "--system-site-packages, from the Python that GNU Radio was built for"
        )
    if not any(f"cpython-{ours}-" in path.name for path in modules):
        raise RuntimeError(
            f"its {modules[0].name} was built for another Python than {sys.executable}"
        )
    from gnuradio import gr

    if not gr.version().lstrip("v").startswith("3.10"):
        raise RuntimeError(f"version {gr.version()} was found, and 3.10 is needed")
    return f"{gr.version()} on {sys.executable}"


def _numpy() -> str:
    import numpy

    result = _python(
        "import numpy; from gnuradio import blocks; blocks.vector_source_f(numpy.zeros(2, 'f4'));"
        "import pmt; pmt.to_pmt(numpy.zeros(2, 'f4')); import gnuradio.filter"
    )
    if result.returncode or "compiled using NumPy" in result.stderr:
        cause = result.stderr.strip().rpartition("\n")[2]
        raise RuntimeError(
            f"{numpy.__version__} from {Path(numpy.__file__).parent} does not work with GNU Radio "
            f"({cause}). Install the major version that GNU Radio came with, usually 'numpy<2'"
        )
    return numpy.__version__


def _compiled_blocks() -> str:
    try:
        from ..bindings import native_blocks
    except ImportError as error:
        raise RuntimeError(
            f"{error}. Rebuild against this GNU Radio, with the pybind11 that built it"
        ) from error
    return str(Path(native_blocks.__file__).parent)


def _instruction_set() -> str:
    from ..bindings import native_kernels
    from ..machine import cpu_name

    available = ", ".join(native_kernels.instruction_sets())
    return f"{native_kernels.instruction_set()} on {cpu_name()}, which can run {available}"


def _generator() -> str:
    from ..defenses import make_defense

    make_defense()
    return "the shipped one loads"


def _models() -> str:
    try:
        version = importlib.metadata.version("torch")  # an import would make ./run install it
    except importlib.metadata.PackageNotFoundError:
        raise _Advice(
            f"classifiers and training need torch, which is not installed. {TORCH_ADVICE}"
        ) from None
    from ..intruders.model_files import load_classifier

    load_classifier()
    return f"the default intruder loads, with torch {version}"


def _companion() -> str:
    companion = shutil.which("gnuradio-companion") or shutil.which("grcc")
    if not companion:
        raise _Advice("it is not installed; headless use does not need it")
    from gnuradio import gr
    from gnuradio.grc.core.Config import Config

    settings = {"version": gr.version(), "prefs": gr.prefs()}
    if "install_prefix" in inspect.signature(Config).parameters:  # 3.10.12 has it, 3.10.5 not
        settings["install_prefix"] = gr.prefix()
    searched = Config(**settings).block_paths
    found = [folder for folder in searched if Path(folder, _OUR_BLOCK_FILE).is_file()]
    if not found:
        package = Path(__file__).resolve().parents[1]
        places = [
            folder / tail
            for folder in package.parents
            for tail in ("grc", "share/gnuradio/grc/blocks")
        ]
        ours = next((place for place in places if (place / _OUR_BLOCK_FILE).is_file()), None)
        cure = (
            f"export GRC_BLOCKS_PATH={ours}" if ours else "reinstall: the block files are missing"
        )
        raise RuntimeError(f"it cannot see our blocks in {os.pathsep.join(searched)}; {cure}")
    interpreter = (
        Path(companion).read_text(errors="replace").partition("\n")[0].removeprefix("#!").split()
    )
    if subprocess.run([*interpreter, "-c", _FIND_US], capture_output=True).returncode:
        return f"sees our blocks in {found[0]}; start it as {sys.executable} {companion}"
    return f"sees our blocks in {found[0]}"


def _driver(module: str, packages: str) -> str:
    try:
        importlib.import_module(f"gnuradio.{module}")
    except ImportError as error:
        raise _Advice(f"gr-{module} is missing ({error}); Debian has it in {packages}") from error
    return f"gr-{module} loads"


def _soapy() -> str:
    loads = _driver("soapy", "gnuradio")
    folders = [*os.environ.get("SOAPY_SDR_PLUGIN_PATH", "").split(os.pathsep)]
    patterns = ("lib*/SoapySDR/modules*/*.so", "lib/*/SoapySDR/modules*/*.so")
    modules = [path for folder in filter(None, folders) for path in Path(folder).glob("*.so")]
    for prefix in (sys.base_prefix, "/usr", "/usr/local"):
        modules += [path for pattern in patterns for path in Path(prefix).glob(pattern)]
    modules = [path for path in modules if "advdefense" not in path.name]
    if not modules:
        raise _Advice(f"{loads}, but no device module is installed, such as soapysdr-module-hackrf")
    return f"{loads}, with {', '.join(sorted({path.stem for path in modules}))}"


def _virtual_radio() -> str:
    from ..flowgraphs.radios import VIRTUAL_RADIO

    if not VIRTUAL_RADIO.is_file():
        raise _Advice("it was not built; it needs SoapySDR's headers, as in libsoapysdr-dev")
    return f"built, in {VIRTUAL_RADIO.parent}"
