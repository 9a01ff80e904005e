"""A plot as plain data, which matplotlib draws here and explorer.js draws on the static site."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from html import escape
from itertools import groupby
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from bmem.errors import InputError
from bmem.show import style
from bmem.show.style import COLORS, DARK, SHADE, shorten, write

if TYPE_CHECKING:
    from matplotlib.axes import Axes

PHASE_ROWS = 3


class Series(NamedTuple):
    kind: str  # "line", "dashed", "points", or a filled outline: "bars" or "band".
    label: str
    color: str
    x: tuple[float, ...]
    y: tuple[float | None, ...]  # None leaves a gap.


def stairs(values: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """The corners of a staircase whose treads are centred on steps 1, 2, ...

    >>> [corner.tolist() for corner in stairs([0, 2, 2])]
    [[0.5, 1.5, 1.5, 3.5], [0.0, 0.0, 2.0, 2.0]]
    """
    heights = np.asarray(values, float)
    if heights.ndim != 1 or not heights.size:
        raise InputError(f"a staircase needs one value for each step, not an array of shape {heights.shape}")
    starts = np.flatnonzero(np.r_[True, heights[1:] != heights[:-1]])
    return np.repeat(np.r_[starts, heights.size] + 0.5, 2)[1:-1], np.repeat(heights[starts], 2)


@dataclass(eq=False, repr=False)
class Plot:
    """Lines, points, bars and staircases over a y axis that starts at zero. The methods chain.

    `phases` names each step. `caption` and `cells`, a partition of names, go under the plot.
    An `image` of RGB bytes [row, column, 3] goes beside it, and `cursor` marks one place on the x axis.

    >>> Plot(xlabel="distortion", ylabel="rate (bits)").line([0, 0.5], [1, 0], "R(D)")
    <Plot: rate (bits) against distortion: R(D).>
    """

    _: KW_ONLY
    xlabel: str = "step"
    ylabel: str = "memory (bits)"
    title: str = ""
    caption: str = ""
    alt: str = ""
    phases: Sequence[str] | None = None
    cells: Sequence[Sequence[object]] | None = None
    image: np.ndarray | None = None
    cursor: float | None = None
    _series: list[Series] = field(default_factory=list, init=False)
    _names: list[str] = field(default_factory=list, init=False)
    _stepped: bool = field(default=False, init=False)

    def line(
        self, x: ArrayLike, y: ArrayLike, label: str = "", color: str | None = None, dashed: bool = False
    ) -> Plot:
        return self._add("dashed" if dashed else "line", x, y, label, color)

    def points(self, x: ArrayLike, y: ArrayLike, label: str = "", color: str | None = None) -> Plot:
        return self._add("points", x, y, label, color)

    def steps(self, y: ArrayLike, label: str = "", color: str | None = None, dashed: bool = False) -> Plot:
        """A staircase with one value for each step, from step 1."""
        self._stepped = True
        return self.line(*stairs(y), label, color, dashed)

    def band(self, lower: ArrayLike, upper: ArrayLike, label: str = "", color: str | None = None) -> Plot:
        """Shade what lies between two staircases."""
        self._stepped = True
        (x_low, y_low), (x_high, y_high) = stairs(lower), stairs(upper)
        return self._add("band", np.r_[x_low, x_high[::-1]], np.r_[y_low, y_high[::-1]], label, color)

    def bars(
        self, names: Sequence[str], heights: ArrayLike, label: str = "", color: str | None = None
    ) -> Plot:
        """A bar over each name. Names keep the places that they were first given."""
        self._names = list(dict.fromkeys([*self._names, *map(str, names)]))
        x = np.add.outer([self._names.index(str(name)) for name in names], [-0.35, -0.35, 0.35, 0.35])
        return self._add("bars", x.ravel(), np.outer(np.asarray(heights), [0, 1, 1, 0]).ravel(), label, color)

    def _add(self, kind: str, x: ArrayLike, y: ArrayLike, label: str, color: str | None) -> Plot:
        xs, ys = np.asarray(x, float).ravel(), np.asarray(y, float).ravel()
        if xs.size != ys.size or not np.isfinite(xs).all():
            raise InputError(f"the series {label!r} needs a finite x for each of its {ys.size} y values")
        label = shorten(label, 48)
        if color is None:
            taken = {series.label: series.color for series in self._series}
            free = [each for each in COLORS if each not in taken.values()] or [
                COLORS[len(taken) % len(COLORS)]
            ]
            color = taken.get(label, free[0])
        heights = tuple(value if np.isfinite(value) else None for value in ys.round(4).tolist())
        self._series.append(Series(kind, label, color, tuple(xs.round(4).tolist()), heights))
        return self

    def _layout(self) -> dict[str, Any]:
        """All that a renderer needs, as values that JSON can hold."""
        xs = [x for series in self._series for x in series.x] or [0, 1]
        ys = [y for series in self._series for y in series.y if y is not None]
        margin = 0 if self._stepped else 0.15 if self._names else 0.02 * (max(xs) - min(xs)) or 0.5
        spans, start = [], 0.5
        for name, run in groupby(self.phases or ()):
            spans.append((shorten(name, 16), start, start := start + len(list(run))))
        labels = ", ".join(dict.fromkeys(series.label for series in self._series if series.label))
        return {
            "series": self._series,
            "left": min(xs) - margin,
            "right": max(xs) + margin,
            "bottom": min([0, *ys]),
            "top": max([0, *ys]),
            "stepped": self._stepped,
            "names": [shorten(name, 24) for name in self._names],
            "phases": spans,
            "title": shorten(self.title, 70),
            "xlabel": self.xlabel,
            "ylabel": self.ylabel,
            "alt": self.alt or f"{self.ylabel} against {self.xlabel}{': ' * bool(labels)}{labels}.",
            "notes": self._notes(),
            "image": "" if self.image is None else style.photograph(self.image),
            "cursor": None if self.cursor is None else float(self.cursor),
        }

    def _notes(self) -> str:
        boxes = "".join(
            f'<span style="display:inline-block;margin:2px 4px;padding:2px 10px;border-radius:12px;'
            f'border:3px solid {COLORS[index % len(COLORS)]}">{escape(", ".join(map(str, cell)))}</span>'
            for index, cell in enumerate(self.cells or ())
        )
        return "".join(f"<div>{note}</div>" for note in (boxes, escape(self.caption)) if note)

    def draw(self, axes: Axes, legend: bool = True) -> dict[str, Any]:
        """Draw into matplotlib axes, and return the artist behind each label."""
        if style.IN_BROWSER:
            axes.html = self._repr_html_()  # type: ignore[attr-defined]
            return {}
        from matplotlib.ticker import MaxNLocator

        layout = self._layout()
        handles: dict[str, Any] = {}
        artists: list[Any]
        for kind, label, color, x, y in self._series:
            heights = np.array(y, float)
            if kind in ("bars", "band"):
                artists = axes.fill(x, heights, color=color, lw=0, alpha=0.3 if kind == "band" else 1)
            else:
                pattern = {"line": "-", "dashed": "--", "points": "o"}[kind]
                artists = axes.plot(x, heights, pattern, color=color, lw=3 if color == DARK else 1.6, ms=5)
            if label:
                handles.setdefault(label, artists[0])

        if self.cursor is not None:
            axes.axvline(self.cursor, color=DARK, lw=1)
        reach = layout["top"] - layout["bottom"] or 1
        axes.set_xlim(layout["left"], layout["right"])
        axes.set_ylim(layout["bottom"] - 0.04 * reach, layout["bottom"] + 1.08 * reach)
        axes.set_xlabel(self.xlabel, parse_math=False)
        axes.set_ylabel(self.ylabel, parse_math=False)
        if self._names:
            axes.set_xticks(range(len(self._names)), layout["names"], parse_math=False)
        elif self._stepped:
            axes.xaxis.set_major_locator(MaxNLocator(12, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
        rows = draw_phases(axes, layout["phases"])
        axes.set_title(layout["title"], fontsize=10, pad=6 + 11 * rows, parse_math=False)
        if legend:
            draw_legend(axes, handles)
        return handles

    def figure(self) -> style.Figure:
        """The plot as a matplotlib figure, with its legend underneath."""
        drawing, axes = style.figure(self._layout()["alt"])
        handles = self.draw(axes, legend=False)
        if style.IN_BROWSER:
            return drawing
        columns = max(1, 70 // (max(map(len, handles), default=0) + 6))
        draw_legend(drawing, handles, loc="outside lower center", ncols=columns)
        drawing.set_figheight(2.8 + 0.2 * -(-len(handles) // columns))
        return drawing

    def _repr_html_(self) -> str:
        if style.IN_BROWSER:
            layout = escape(json.dumps(self._layout()))
            return f'<bmem-plot class="bmem mathjax_ignore" data-plot="{layout}"></bmem-plot>'
        parts = self._layout()["image"], self.figure()._repr_html_(), self._notes()
        return f'<div class="bmem mathjax_ignore">{"".join(parts)}</div>'

    def __repr__(self) -> str:
        return f"<Plot: {self._layout()['alt']}>"


def draw_legend(owner: Any, handles: dict[str, Any], **options: Any) -> None:
    if handles:
        # Labels are set afterwards, because matplotlib would drop one that starts with an underscore.
        legend = owner.legend(handles.values(), ["-"] * len(handles), frameon=False, fontsize=9, **options)
        for text, label in zip(legend.get_texts(), handles, strict=True):
            text.set(text=label, parse_math=False)


def draw_phases(axes: Axes, spans: list[tuple[str, float, float]]) -> int:
    """Shade every other phase, and name each in the lowest row that has room. Returns the rows used."""
    left, right = axes.get_xlim()
    letter = (right - left) / (15 * style.WIDTH * axes.get_position().width)
    ends = [-np.inf] * PHASE_ROWS
    for index, (name, start, stop) in enumerate(spans):
        if index % 2:
            axes.axvspan(start, stop, color=SHADE, lw=0, zorder=0)
        middle, half = (start + stop) / 2, (len(name) + 1) * letter / 2
        row = next((row for row, end in enumerate(ends) if end <= middle - half), None)
        if row is not None:
            write(axes, name, (middle, 1), (0, 7 + 11 * row), xycoords=axes.get_xaxis_transform())
            ends[row] = middle + half
    return int(np.isfinite(ends).sum())
