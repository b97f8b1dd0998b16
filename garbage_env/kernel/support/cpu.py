"""The processor that Numba compiles for: this machine's, unless the environment names another."""

from llvmlite import binding
from numba import config


def _host_features() -> str:
    try:
        return binding.get_host_cpu_features().flatten()
    except RuntimeError:  # LLVM cannot tell them on every system.
        return ""


FEATURES = _host_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
IDENTITY = config.CPU_NAME or binding.get_host_cpu_name(), FEATURES, config.ENABLE_AVX
