"""Names the machine that a speed was measured on."""

import platform
import re
from pathlib import Path


def cpu_name() -> str:
    """The CPU's model. ARM kernels do not give one, so there it is the architecture."""
    found = re.search(r"(?m)^model name\s*: (.+)", Path("/proc/cpuinfo").read_text())
    return found[1] if found else platform.machine()
