"""Runs kernels at the vector width, 8 or 16 lanes, that this process does not use.

`python -m tests.vector_width [PYTEST ARGUMENTS]` runs tests at that width, with bounds checking.
"""

import os
import subprocess
import sys

from numba.core import codegen

from lib._numerics.simd import LANES


def make_environment():
    """Return environment variables that select the other vector width."""
    features = os.environ.get("NUMBA_CPU_FEATURES", codegen.get_host_cpu_features())
    # LANES is 16 if "+avx512f" is listed. LLVM obeys the last mention, so it emits no AVX-512.
    features = features.replace("+avx512f", "-avx512f") + ",+avx512f" * (LANES == 8) + ",-avx512f"
    return os.environ | {"NUMBA_CPU_FEATURES": features}


if __name__ == "__main__":
    environment = make_environment() | {"NUMBA_BOUNDSCHECK": "1"}
    sys.exit(subprocess.call([sys.executable, "-m", "pytest", *sys.argv[1:]], env=environment))
