"""The built site under a sub-path, in a browser that can reach nothing else."""

import json
import os
import re
import threading
from contextlib import contextmanager

import pytest

from bmem.cli.serve import server_of

PATIENCE = 180_000  # Milliseconds. Python's start is slow on a busy machine.


@contextmanager
def served(site):
    if not (site / "_static" / "live" / "runtime").is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("the book was built without npm")
    with server_of(site.parent, 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/{site.name}/"
        server.shutdown()


@contextmanager
def open_tab(browser, address):
    """A tab whose `asked` lists its requests, and whose `faults` lists errors and requests to elsewhere."""
    context = browser.new_context()
    context.set_default_timeout(PATIENCE)
    tab = context.new_page()
    tab.asked, tab.faults = [], []

    def refuse(route):
        tab.faults.append(route.request.url)
        route.abort()

    context.route(lambda url: not url.startswith(address), refuse)
    context.on("request", lambda request: tab.asked.append(f"{request.method} {request.url}"))
    tab.on("pageerror", lambda error: tab.faults.append(str(error)))
    yield tab
    context.close()
    assert tab.faults == []


def page_data(site, page):
    """What the build tells a page's scripts."""
    html = (site / f"{page}.html").read_text(encoding="utf-8")
    found = re.search(r'(?s)<script[^>]* id="live"[^>]*>(.*?)</script>', html)
    return json.loads(found[1]) if found else {"cells": []}
