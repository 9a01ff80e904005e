"""The kinds of phase from which an arm task is stated, and the expert's moves in each, in metres.

A law is the name of a hidden variable, a function whose arguments name hidden variables, or a number.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from bmem.tasks.laws import Law


@dataclass(frozen=True)
class Cue:
    """The cue's channel spells out the value of `show`, a bit at each step, low bit first."""

    name: str
    show: Law


@dataclass(frozen=True)
class Display:
    """A display holds the whole value of `show` for so many steps."""

    name: str
    show: Law
    steps: int = 3


@dataclass(frozen=True)
class Weigh:
    """The arm lifts the cube, sags under its mass, and puts it back."""

    name: str


@dataclass(frozen=True)
class Wait:
    """Nothing is shown and nothing is decided."""

    name: str
    steps: int = 1


@dataclass(frozen=True)
class Point:
    """A decision: the hand swings out to one side and comes back, with the cube or without."""

    name: str
    side: Law


@dataclass(frozen=True)
class Grasp:
    """A decision: the hand comes at the cube from one side, and lifts it."""

    name: str
    side: Law = 0


@dataclass(frozen=True)
class Place:
    """A decision: the cube goes into one slot. If the task goes on, hand and cube return to the start."""

    name: str
    slot: Law


Phase = Cue | Display | Weigh | Wait | Point | Grasp | Place
CUES, DECISIONS = (Cue, Display, Weigh), (Point, Grasp, Place)


class Move(NamedTuple):
    """One step of the script: head for a height above a place.

    In a move that `decides`, the expert acts on its phase's class. The simulation answers an `event` by
    judging the step or by putting the cube back.
    """

    place: str
    height: float
    closed: bool = False
    decides: bool = False
    event: str = ""


OVER_CUBE, CARRYING = Move("cube", 0.22), Move("middle", 0.26, True)
START = Move("home", 0.18, decides=True)


def rest(previous: Move) -> Move:
    """Where the hand waits."""
    return CARRYING if previous.closed else OVER_CUBE


def moves(kind: type[Phase], steps: int, previous: Move, last: bool) -> list[Move]:
    """A phase's script, after the `previous` move. Only cues and waits have a choice of `steps`."""
    if kind is Weigh:
        return _weigh()
    if kind is Point:
        return _point(previous)
    if kind is Grasp:
        return _grasp()
    if kind is Place:
        return _place() if last else _place() + _return()
    return [rest(previous)] * steps


def _weigh() -> list[Move]:
    return [
        *[Move("cube", 0.03)] * 2,
        *[Move("cube", 0.03, True)] * 2,
        *[Move("cube", 0.22, True)] * 6,
        *[Move("cube", 0.03, True)] * 2,
        *[Move("cube", 0.03)] * 2,
        # Rising to the wait's own height would be one long slide, whose start depends on the mass.
        Move("cube", 0.21),
        Move("cube", 0.21, event="weighed"),
    ]


def _point(previous: Move) -> list[Move]:
    centre = rest(previous)
    back = centre._replace(height=centre.height - 0.04, decides=True)
    out = back._replace(place=f"side of {centre.place}")
    arrival = [] if previous.place == centre.place else [centre] * 2
    return [*arrival, out, out._replace(event="pointed"), back, back, *_settle(centre)]


def _grasp() -> list[Move]:
    out = Move("side of cube", 0.18, decides=True)
    return [
        out._replace(event="aimed"),
        out,
        *[Move("cube", 0.18, decides=True)] * 2,
        *[Move("cube", 0.03)] * 2,
        *[Move("cube", 0.03, True)] * 2,
        *[Move("cube", 0.22, True)] * 2,
    ]


def _place() -> list[Move]:
    return [
        *[Move("slot", 0.26, True, decides=True)] * 3,
        *[Move("slot", 0.04, True, decides=True)] * 2,
        Move("slot", 0.04),
        *[Move("slot", 0.22)] * 2,
    ]


def _return() -> list[Move]:
    *settling, settled = _settle(OVER_CUBE)
    return [*[Move("cube", 0.18)] * 4, *settling, settled._replace(event="placed")]


def _settle(centre: Move) -> list[Move]:
    """The hand trails its command, and a wait would slide from there, telling where the hand has been.

    Each of these heights is a target of its own, so each step corrects the whole error.
    """
    return [centre._replace(height=centre.height - below) for below in (0.03, 0.02, 0.01, 0.005)]
