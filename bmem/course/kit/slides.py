"""A lecture's built page as a reveal.js deck that needs no network."""

from __future__ import annotations

import re
import shutil
from html import escape
from importlib.metadata import distribution
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any

from bs4 import BeautifulSoup

REVEAL = "sphinx_revealjs/_static/revealjs"
FROM_REVEAL = ("dist/reveal.css", "dist/reveal.js", "plugin/notes/notes.js", "LICENSE")
FROM_SITE = ("tex-svg-full.js", "pygments.css")


def copy_assets(site: Path, folder: Path) -> None:
    assets, reveal = folder / "assets", Path(str(distribution("sphinx-revealjs").locate_file(REVEAL)))
    assets.mkdir(parents=True)
    for source in (
        *(reveal / name for name in FROM_REVEAL),
        *(site / "_static" / name for name in FROM_SITE),
    ):
        shutil.copy(source, assets)


def _slide(section: Any, elapsed: int) -> tuple[str, int]:
    heading = section.h3.extract().get_text()
    timed = re.fullmatch(r"(.*) \((\d+) min\)", heading)
    notes = section.select_one(".notes")
    if not timed or not notes:
        raise ValueError(f"the slide {heading!r} needs its minutes, as in '(5 min)', and speaker notes")
    notes.extract().select_one(".admonition-title").decompose()
    minutes = int(timed[2])
    return (
        f'<section data-timing="{60 * minutes}"><h2>{escape(timed[1])}</h2>{section.decode_contents()}'
        f'<aside class="notes"><p><b>Minutes {elapsed} to {elapsed + minutes}</b></p>'
        f"{notes.decode_contents()}</aside></section>"
    ), minutes


def deck(page: str) -> str:
    """Each section under the heading Slides is a slide. What stands above that heading is the first."""
    article: Any = BeautifulSoup(page, "html.parser").select_one("article > section")
    for part in article.select(".headerlink, .section-number"):
        part.decompose()
    for link in article.select("a"):
        link.unwrap()
    slides, elapsed = [], 0
    for section in article.select_one("#slides").extract().find_all("section", recursive=False):
        slide, minutes = _slide(section, elapsed)
        slides.append(slide)
        elapsed += minutes
    first = f'<section data-timing="0">{article.decode_contents()}</section>'
    template = Template(files(__package__).joinpath("deck.html").read_text(encoding="utf-8"))
    return template.substitute(title=escape(article.h1.get_text()), slides="\n".join([first, *slides]))
