"""The built site as one PDF, printed by a Chromium-based browser so that it needs no LaTeX."""

from __future__ import annotations

import io
import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from bmem.errors import InputError

BROWSERS = (
    "chromium",
    "chromium-browser",
    "google-chrome",
    "microsoft-edge",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    "/Applications/Microsoft Edge.app/Contents/MacOS/Microsoft Edge",
    r"C:\Program Files\Google\Chrome\Application\chrome.exe",
    r"C:\Program Files (x86)\Microsoft\Edge\Application\msedge.exe",
)
FLAGS = ["--disable-gpu", "--disable-quic"]
# Links between pages would point into the folder where the site was built.
PREPARE = """async () => {
    await window.MathJax?.startup?.promise;
    document.body.replaceChildren(document.querySelector("article"));
    document.querySelectorAll("a[href]:not([href^=http])").forEach(link => link.removeAttribute("href"));
    document.querySelectorAll(".toggle-hidden").forEach(each => each.classList.remove("toggle-hidden"));
    document.querySelectorAll(".cell details.hide, .toggle-button, .headerlink, .copybtn")
        .forEach(each => each.remove());
    return document.querySelector("h1").textContent;
}"""
STYLE = """html { font-size: 13px; } pre { white-space: pre-wrap !important; }
img, tr, bmem-explorer, div.math { break-inside: avoid; }
h1, h2, h3, .admonition-title { break-after: avoid; break-inside: avoid; }
mjx-container :is(path, use) { stroke: none !important; }
div.admonition { break-inside: auto !important; box-shadow: none !important; }"""


def find_browser() -> str | None:
    chosen = os.environ.get("BMEM_BROWSER")
    return next(filter(None, map(shutil.which, [chosen] if chosen else BROWSERS)), None)


def print_book(site: Path, pages: Sequence[str], target: Path) -> None:
    """Solutions are unfolded, folded code is left out, and explorers show their first position."""
    from playwright.sync_api import sync_playwright
    from pypdf import PdfWriter

    writer = PdfWriter()
    with sync_playwright() as playwright:
        path = find_browser() or playwright.chromium.executable_path
        if not Path(path).exists():
            raise InputError(
                "all but the PDF is made. That needs Chrome, Edge or Chromium: install one, set BMEM_BROWSER "
                "to its path, or run: python -m playwright install chromium"
            )
        browser = playwright.chromium.launch(executable_path=path, args=FLAGS)
        tab = browser.new_page(offline=True, color_scheme="light", viewport={"width": 680, "height": 900})
        for page in pages:
            tab.goto((site / f"{page}.html").as_uri())
            title = tab.evaluate(PREPARE)
            tab.add_style_tag(content=STYLE)
            printed = tab.pdf(
                format="A4",
                print_background=True,
                margin=dict.fromkeys(("top", "bottom", "left", "right"), "18mm"),  # type: ignore[arg-type]
                display_header_footer=True,
                header_template="<span></span>",
                footer_template='<div style="font-size:8px;margin:auto"><span class="title"></span> · '
                '<span class="pageNumber"></span></div>',
            )
            writer.append(io.BytesIO(printed), outline_item=title)
    writer.add_metadata({"/Title": "Minimal Behavioral Memory"})
    writer.compress_identical_objects()
    writer.write(target)
