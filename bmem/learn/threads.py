"""How many threads PyTorch gets. On a small model, threads spend their time waiting for each other."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from bmem.learn.settings import check_number

LARGE = 2**26
"""Multiplications in one layer. The paper's batches on the arm have more, and the book's have fewer."""


@contextmanager
def using_threads(threads: int | None, rows: int = 0, width: int = 0) -> Iterator[None]:
    """Run on `threads`. If None: on one, unless a layer of this `width` on these `rows` is large."""
    before = torch.get_num_threads()
    if threads is None:
        threads = before if rows * width**2 >= LARGE else 1
    check_number("threads", threads, whole=True)
    torch.set_num_threads(threads)
    try:
        yield
    finally:
        torch.set_num_threads(before)
