"""A controller as a state diagram."""

from __future__ import annotations

from collections import Counter, defaultdict
from typing import TYPE_CHECKING

import numpy as np

from bmem.errors import InputError
from bmem.show.style import GREY, Figure, figure, node, shorten, write

if TYPE_CHECKING:
    from bmem.exact.controller import Controller

MAX_ROWS = 40
MAX_ROW_STATES = 12
MAX_ARROWS = 300
MAX_RULES = 40  # Without a clock, arrows cross and more labels than this would hide one another.
State = tuple[int | None, int]  # The step, or None for a clock-free controller, and the code.


def transitions(controller: Controller) -> dict[tuple[State, State], list[str]]:
    """Each arrow's labels: "observation → action", after the previous action where that matters."""
    outcomes = Counter(key[:3] for key in {(t, c, o, new) for (t, c, _, o), new in controller.update.items()})
    cases: dict[tuple[State, State], dict[str, None]] = defaultdict(dict)
    for (t, code, previous, observation), new in controller.update.items():
        after = f"{shorten(previous or 'start', 10)}, " if outcomes[t, code, observation] > 1 else ""
        actions = shorten("/".join(controller.policy[t, new, observation]), 20)
        arrow = ((None if t is None else t - 1, code), (t, new))
        cases[arrow][f"{after}{shorten(observation, 14)} → {actions}"] = None
    return {arrow: list(lines) for arrow, lines in cases.items()}


def state_diagram(controller: Controller, alt: str = "") -> Figure:
    """A disc for each code, and an arrow for each update, from the start code at the top.

    With a clock, each step has a row. Without one, a code's row is the first step that can reach it.
    """
    arrows = transitions(controller)
    following = defaultdict(list)
    for source, target in arrows:
        following[source].append(target)
    timed = (0, 0) in following
    rows: list[list[State]] = [[(0 if timed else None, 0)]]
    placed = set(rows[0])
    while row := list(dict.fromkeys(new for old in rows[-1] for new in following[old] if new not in placed)):
        rows.append(row)
        placed.update(row)
    widest = max(map(len, rows))
    if len(rows) > MAX_ROWS or widest > MAX_ROW_STATES:
        raise InputError(
            f"a controller with {len(rows):,} rows of up to {widest:,} codes is too large to draw: "
            f"the limit is {MAX_ROWS} rows of {MAX_ROW_STATES}"
            + "; its clock-free form may be smaller"
            * timed
        )

    if len(arrows) > MAX_ARROWS:
        raise InputError(
            f"a controller with {len(arrows):,} arrows is too large to draw: the limit is {MAX_ARROWS}"
        )

    spacing, most = (0.85, 3) if timed else (1.6, 6)  # Inches between rows, and lines in a label.
    alt = alt or f"The state diagram of a controller with {len(placed)} states and {len(arrows)} arrows."
    drawing, axes = figure(alt, height=spacing * len(rows))
    drawing.set_figwidth(max(drawing.get_figwidth(), 1.4 * widest))
    axes.set(
        xlim=(0, 1), ylim=(len(rows) - 0.6, -0.4), xticks=[], yticks=range(1, len(rows)) if timed else []
    )
    axes.set_ylabel("step" * timed)
    axes.set_frame_on(False)
    places = {
        state: np.array([(x + 0.5) / len(row), y])
        for y, row in enumerate(rows)
        for x, state in enumerate(row)
    }
    for state, place in places.items():
        node(axes, place, state[1])

    if not timed and (rules := sum(map(len, arrows.values()))) > MAX_RULES:
        axes.set_xlabel(f"Its {rules:,} rules are too many to write on the arrows.")
        arrows = {arrow: [] for arrow in arrows}

    crowd = Counter(target for source, target in arrows if source != target)
    for (source, target), lines in arrows.items():
        start, end = places[source], places[target]
        text = "\n".join(
            lines if len(lines) <= most else [*lines[: most - 1], f"and {len(lines) - most + 1} more"]
        )
        if source == target:
            outward, edge = (-1, "right") if start[0] < 0.5 else (1, "left")
            write(axes, "↻", start, (13 * outward, 0), fontsize=14, color=GREY)
            write(axes, text, start, (21 * outward, 0), ha=edge, fontsize=7.5)
            continue
        # An arrow that does not simply go down one row bows out, to miss the codes and arrows on its way.
        bow = 0 if end[1] == start[1] + 1 and (target, source) not in arrows else 0.25
        arrow = {"arrowstyle": "-|>", "color": GREY, "shrinkA": 8, "shrinkB": 8}
        axes.annotate(
            "", tuple(end), tuple(start), arrowprops={**arrow, "connectionstyle": f"arc3,rad={bow}"}
        )
        # The label sits toward the end that fewer arrows share.
        share = 0.5 + 0.17 * np.sign(len(set(following[source]) - {source}) - crowd[target])
        across = bow * 2 * share * (1 - share) * 72 * (start - end)[::-1] * [spacing, drawing.get_figwidth()]
        ground = {"facecolor": "white", "edgecolor": "none", "pad": 1, "alpha": 0.85}
        write(axes, text, start + share * (end - start), tuple(across), fontsize=7.5, bbox=ground, zorder=4)
    return drawing
