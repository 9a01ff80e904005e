"""Figures drawn by matplotlib. Nothing here touches pyplot or its global settings."""

from __future__ import annotations

import base64
import io
from collections.abc import Sequence
from html import escape
from typing import Any

import matplotlib
import matplotlib.figure
from matplotlib.rcsetup import cycler

SCREEN_DPI = 112


class Figure(matplotlib.figure.Figure):
    """A matplotlib figure that shows itself in a notebook, with alt text."""

    alt = ""

    def image(self, kind: str = "png") -> bytes:
        buffer = io.BytesIO()
        self.savefig(buffer, format=kind, dpi=2 * SCREEN_DPI, facecolor="white")
        return buffer.getvalue()

    def _repr_html_(self) -> str:
        return (
            f'<img class="bmem" alt="{escape(self.alt)}" width="{self.get_figwidth() * SCREEN_DPI:.0f}" '
            f'style="max-width:100%" src="data:image/png;base64,{base64.b64encode(self.image()).decode()}">'
        )


def subplots(
    size: tuple[float, float], rows: int, columns: int, colors: Sequence[str], **options: Any
) -> tuple[Figure, Any]:
    settings: Any = {
        "axes.prop_cycle": cycler(color=colors),
        "axes.spines.top": False,
        "axes.spines.right": False,
    }
    with matplotlib.rc_context(settings):
        drawing = Figure(figsize=size, layout="constrained")
        return drawing, drawing.subplots(rows, columns, **options)
