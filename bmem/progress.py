"""One line on stderr that says what a long computation is doing."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager

_doing = "working"
_shown = threading.Lock()


def report(doing: str) -> None:
    global _doing
    _doing = doing


@contextmanager
def progress_line(shown: bool) -> Iterator[None]:
    """Show the line once the work has taken a second. A thread keeps it moving through any library's call."""
    if not shown or not _shown.acquire(blocking=False):
        yield
        return
    done = threading.Event()
    thread = threading.Thread(target=_tick, args=(done,), daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
        _shown.release()


def _tick(done: threading.Event) -> None:
    from tqdm import tqdm

    layout = "{desc}: {elapsed_s:.0f} s"
    with tqdm(bar_format=layout, delay=1, mininterval=0, miniters=1, ncols=79, nrows=2, leave=False) as line:
        while not done.wait(0.25):
            line.desc = _doing
            line.update()
