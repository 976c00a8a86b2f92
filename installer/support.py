"""The machines for which Warmline's libraries have builds."""

import platform
import sys

SUPPORTED = "Warmline runs on Linux (x86-64 or ARM64) and on Apple silicon."
GLIBC = (2, 28)  # LanceDB's and ONNX Runtime's wheels need it.
MACOS = 14  # ONNX Runtime's wheels need it.


def refuse_unsupported() -> None:
    machine = platform.machine() if sys.maxsize > 2**32 else "32-bit"
    release = platform.mac_ver()[0] or platform.libc_ver()[1]
    if cause := obstacle(platform.system(), machine, release):
        sys.exit(f"{cause} {SUPPORTED}")


def obstacle(system: str, machine: str, release: str) -> str:
    """Why it cannot be installed, if so. `release` is that of macOS, or of glibc."""
    numbers = tuple(int(part) for part in release.split(".")[:2] if part.isdigit())
    if system == "Windows":
        return "On Windows, install it inside WSL."
    if system == "Darwin" and machine == "x86_64":
        return "LanceDB has no build for Intel Macs, or for a Python that runs under Rosetta."
    if system not in ("Darwin", "Linux") or machine not in ("x86_64", "aarch64", "arm64"):
        return f"Its libraries have no build for {system} on {machine}."
    # A Python built with an old SDK takes every later macOS for 10.16.
    if system == "Darwin" and numbers < (MACOS,) and numbers != (10, 16):
        return f"ONNX Runtime needs macOS {MACOS} or later."
    if system == "Linux" and numbers < GLIBC:
        return f"LanceDB and ONNX Runtime need glibc {GLIBC[0]}.{GLIBC[1]} or later."
    return ""
