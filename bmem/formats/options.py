"""What the user has said about how to read a log."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from bmem.formats.coarsen import Coarsening
from bmem.formats.names import Chosen


@dataclass(frozen=True)
class Options:
    """The keywords of `read_episodes`. Without `blanks`, every value is a symbol, even None and ""."""

    chosen: Chosen = field(default_factory=dict)
    coarsening: Coarsening = field(default_factory=Coarsening)
    layout: str | None = None
    sheet: str | None = None
    encoding: str | None = None
    in_order: bool = False
    allow_blank: bool = False
    drop_last: bool = False
    late_actions: bool = False
    delay: Sequence[str] = ()
    horizon: int | None = None
    whole: bool = False
    blanks: bool = True
