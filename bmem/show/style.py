"""The one figure style."""

from __future__ import annotations

import base64
import io
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from bmem.errors import InputError
from bmem.formats.files import write_atomically

IN_BROWSER = sys.platform == "emscripten"

if TYPE_CHECKING or not IN_BROWSER:
    from bmem.show.raster import Figure, subplots
else:
    from bmem.show.sketch import Figure, subplots

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from bmem.show.plot import Plot

DARK = "#22252a"
GREY = "#a3a7ad"
SHADE = "#edf0f4"
# Okabe and Ito's palette, which survives the common kinds of colour blindness.
COLORS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")

WIDTH = 5.6  # Inches: at this width, 10-point text can still be read on a phone.


def figure(
    alt: str, rows: int = 1, columns: int = 1, height: float = 3.0, **options: Any
) -> tuple[Figure, Any]:
    """An empty figure in the book's style, and its axes. `options` go to matplotlib's `subplots`."""
    drawing, axes = subplots((WIDTH, height), rows, columns, COLORS, **options)
    drawing.alt = alt
    return drawing, axes


def save(drawing: Plot | Figure, path: str | Path) -> None:
    """Write a figure or plot as PNG, SVG or PDF, by the name's ending."""
    kind = Path(path).suffix.lower().lstrip(".")
    if kind not in ("png", "svg", "pdf"):
        raise InputError(f"cannot draw to {path}: the name must end in .png, .svg or .pdf")
    write_atomically(path, (drawing if isinstance(drawing, Figure) else drawing.figure()).image(kind))


def photograph(pixels: np.ndarray) -> str:
    """RGB bytes as an HTML image. JPEG keeps a whole film small enough for one page."""
    if not isinstance(pixels, np.ndarray) or pixels.dtype != np.uint8 or pixels.shape[2:] != (3,):
        raise InputError("a plot's image must be an array of bytes [row, column, 3]")
    from matplotlib.image import imsave

    buffer = io.BytesIO()
    imsave(buffer, pixels, format="jpeg", pil_kwargs={"quality": 85})
    return (
        '<img alt="The scene at the marked step." width="220" style="margin:4px;max-width:100%" '
        f'src="data:image/jpeg;base64,{base64.b64encode(buffer.getvalue()).decode()}">'
    )


def shorten(text: object, limit: int) -> str:
    """One printable line of at most `limit` characters. It keeps the end, where names often differ."""
    line = "".join(character if character.isprintable() else " " for character in str(text))
    return line if len(line) <= limit else line[: limit // 2] + "…" + line[-((limit - 1) // 2) :]


def write(axes: Axes, text: str, at: Any, offset: tuple[float, float] = (0, 0), **options: Any) -> Any:
    """Write `text` as it is, never as mathtext, `offset` points from `at`."""
    options = {"ha": "center", "va": "center", "fontsize": 9, "color": DARK, **options}
    return axes.annotate(
        text, at, offset, textcoords="offset points", parse_math=False, annotation_clip=False, **options
    )


def node(axes: Axes, at: Any, number: int) -> None:
    """A numbered disc. Colours repeat after six, so the number is what tells classes apart."""
    axes.plot(*at, "o", color=COLORS[number % len(COLORS)], markersize=14, clip_on=False, zorder=4)
    ink = "white" if number % len(COLORS) < 3 else DARK
    write(axes, str(number), at, (0, -0.7), color=ink, fontsize=8, fontweight="bold", zorder=5)
