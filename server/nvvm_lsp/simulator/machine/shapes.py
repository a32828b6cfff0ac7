"""The sizes of a launch: which a GPU accepts, and which of its clusters run."""

from __future__ import annotations

import math
import random
from collections.abc import Sequence

from nvvm_lsp.simulator.launch import Dimensions, Launch, LaunchError
from nvvm_lsp.simulator.ptx.tree import Function

_LARGEST = {"block": (1024, 1024, 64), "grid": ((1 << 31) - 1, 65535, 65535)}
_MOST_THREADS, _MOST_CLUSTER_BLOCKS = 1024, 16


def padded(sizes: Sequence[int]) -> Dimensions:
    x, y, z = (*sizes, 1, 1, 1)[:3]
    return x, y, z


def _text(sizes: Sequence[int]) -> str:
    return ",".join(map(str, sizes)).removesuffix(",1").removesuffix(",1")


def checked_cluster(kernel: Function, launch: Launch) -> Dimensions:
    """The size of a cluster. Raises `LaunchError` where a GPU would refuse the launch."""
    bounds = {name: padded(sizes) for name, sizes in kernel.bounds.items()}
    cluster, threads = launch.cluster or bounds.get("reqnctapercluster", (1, 1, 1)), math.prod(launch.block)
    for name, sizes in (("block", launch.block), ("grid", launch.grid)):
        if not all(1 <= size <= most for size, most in zip(sizes, _LARGEST[name], strict=True)):
            raise LaunchError(f"a {name}'s sizes run from 1 to {_text(_LARGEST[name])}, so it cannot be {_text(sizes)}")
    if threads > (most := min(math.prod(bounds.get("maxntid", (_MOST_THREADS,))), _MOST_THREADS)):
        raise LaunchError(f"a block of this kernel has at most {most} threads, not {threads}")
    for name, sizes, bound in (("block", launch.block, "reqntid"), ("cluster", cluster, "reqnctapercluster")):
        if bounds.get(bound, sizes) != sizes:
            raise LaunchError(f"the kernel requires a {name} of {_text(bounds[bound])}, not {_text(sizes)}")
    most = min(bounds.get("maxclusterrank", (_MOST_CLUSTER_BLOCKS,))[0], _MOST_CLUSTER_BLOCKS)
    if min(cluster) < 1 or math.prod(cluster) > most:
        raise LaunchError(f"a cluster of this kernel has 1 to {most} blocks, so it cannot be {_text(cluster)}")
    if any(size % part for size, part in zip(launch.grid, cluster, strict=True)):
        raise LaunchError(f"a grid of {_text(launch.grid)} is not made of whole clusters of {_text(cluster)}")
    return cluster


def chosen_clusters(total: int, wanted: int | None, seed: int) -> Sequence[int]:
    """A sample has the first and the last, where edges go wrong."""
    if wanted is None or wanted >= total:
        return range(total)
    others = random.Random(seed).sample(range(1, total - 1), max(wanted - 2, 0))
    return sorted([0, total - 1, *others][:wanted])


def coordinates(number: int, sizes: Sequence[int]) -> list[int]:
    return [number // math.prod(sizes[:axis]) % sizes[axis] for axis in range(3)]
