"""A time limit that searches can share out."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from numbers import Real
from time import monotonic, process_time

from bmem.errors import InputError

SMALL_MATRIX = 512
LARGEST_MATRIX = 16_384
GRACE = 0.3
"""Seconds in which small steps are compared whatever the limit, so that a limit of 0 only stops searches."""
ENTRIES_A_SECOND = 5e7


class OutOfTime(Exception):
    """A search must stop and settle for the bounds that it has."""


@dataclass(frozen=True)
class Deadline:
    """Searches stop `at` this time, and all that can settle for bounds stops at the `last`.

    Listing the histories cannot settle for less, so past the CPU time `listed` the input is refused.
    """

    at: float = math.inf
    last: float = math.inf
    listed: float = math.inf

    @classmethod
    def of(cls, limit: float | Deadline, listing: float = math.inf) -> Deadline:
        """So many seconds from now."""
        if isinstance(limit, Deadline):
            return limit
        if not isinstance(limit, Real) or not float(limit) >= 0:
            raise InputError(f"the time limit must be a number of seconds from 0 up, not {limit!r}")
        now = monotonic()
        return cls(now + limit, now + max(limit, GRACE), process_time() + listing)

    def left(self) -> float:
        return max(0.0, self.at - monotonic())

    def passed(self) -> bool:
        return monotonic() >= self.at

    def overdue(self) -> bool:
        return monotonic() >= self.last

    def check(self) -> None:
        if self.passed():
            raise OutOfTime

    def check_listing(self) -> None:
        if process_time() >= self.listed:
            raise InputError(
                "the time limit ran out while the histories were being listed: raise --time-limit"
            )

    def allows(self, rows: int) -> bool:
        """Is there time for a square matrix with so many rows?"""
        if rows <= SMALL_MATRIX:
            return not self.overdue()
        return (
            rows <= LARGEST_MATRIX
            and not self.passed()
            and rows**2 < ENTRIES_A_SECOND * (self.last - monotonic())
        )

    def share(self, fraction: float) -> Deadline:
        """An earlier end to searching, after this fraction of the time that is left."""
        now = monotonic()
        return replace(self, at=now + max(0.0, self.at - now) * fraction)

    def anew(self) -> Deadline:
        """The same ends, but at least the grace from now."""
        return replace(self, last=max(self.last, monotonic() + GRACE))
