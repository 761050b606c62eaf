"""Limits on input. Each lies far above what real studies need; docs/limits.md explains them."""

from pathlib import Path

from facesub.core.errors import UserError

CONFIG_BYTES = 1 << 20
CONFIG_DEPTH = 20
CONFIG_VALUES = 50_000
LIST_BYTES = 1 << 28
IMAGE_PIXELS = 64_000_000
IMAGE_BYTES = 1 << 29
UNPACKED_BYTES = 1 << 27
IMAGE_SIDE = 4096
IMAGES = 2_000_000
SYNTHETIC_IMAGES = 250_000
EXPANSION = 200
EXPANSION_FREE_BYTES = 1 << 28
CELLS = 5_000
SPLITS = 5_000
OUTCOMES = 500_000
DECISIONS = 200_000_000
CANDIDATES = 1_000

_CGROUP_LIMIT = Path("/sys/fs/cgroup/memory.max")


def memory() -> int:
    """The bytes that this process may use: the least of the machine's, its container's and its own limit."""
    import psutil

    bounds = [psutil.virtual_memory().total]
    if _CGROUP_LIMIT.exists() and (text := _CGROUP_LIMIT.read_text().strip()).isdigit():
        bounds.append(int(text))
    if hasattr(psutil, "RLIMIT_AS"):
        bounds += [psutil.Process().rlimit(kind)[0] for kind in (psutil.RLIMIT_AS, psutil.RLIMIT_DATA)]
    return int(min(bound for bound in bounds if bound > 0))


def require_memory(needed: float, what: str, remedy: str) -> None:
    if needed > 1 << 28 and needed > (available := memory()):
        raise UserError(
            f"{what} would need about {needed / 1e9:,.1f} GB of memory, "
            f"and {available / 1e9:,.1f} GB is available. {remedy}"
        )


def require_modest_expansion(path: Path, expanded: int) -> None:
    """Refuse an archive that unpacks to far more than photographs can."""
    packed = path.stat().st_size
    if expanded > max(EXPANSION_FREE_BYTES, EXPANSION * packed):
        raise UserError(
            f"{path} would expand from {packed:,} to {expanded:,} bytes; the limit is {EXPANSION} times "
            "an archive's size. If you trust it, unpack it and use the result."
        )
