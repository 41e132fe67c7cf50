"""Work in fixed blocks, on threads, so that results do not depend on how many there are."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numba

Item = TypeVar("Item")
T = TypeVar("T")


def over_items(work: Callable[[Item], T], items: Sequence[Item]) -> Iterator[T]:
    """`work` for each item, in order."""
    threads = min(numba.config.NUMBA_NUM_THREADS, len(items))
    if threads <= 1:
        yield from map(work, items)
        return
    with ThreadPoolExecutor(threads) as pool:
        yield from pool.map(work, items)


def over_blocks(work: Callable[[slice], T], total: int, block: int) -> Iterator[T]:
    """`work` for each block of `range(total)`, in order."""
    return over_items(work, [slice(start, min(start + block, total)) for start in range(0, total, block)])
