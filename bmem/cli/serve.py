"""`bmem serve`: the built book over HTTP, which its live cells need."""

from __future__ import annotations

import argparse
import webbrowser
from contextlib import suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from bmem.cli.book import find_checkout
from bmem.errors import InputError

PORT = 8765  # A fixed one, since the browser files a reader's edits under the address.


def register(commands: argparse._SubParsersAction) -> None:
    serve = commands.add_parser("serve", help="serve the built book on this machine, and open it")
    serve.add_argument("--no-browser", action="store_true", help="print the address instead of opening it")
    serve.add_argument("--port", type=int, default=PORT, help=f"serve on this port (default: {PORT})")
    serve.set_defaults(handle=_serve)


class Handler(SimpleHTTPRequestHandler):
    # Windows may have other types on record, which browsers refuse for modules.
    extensions_map = {".js": "text/javascript", ".mjs": "text/javascript", ".wasm": "application/wasm"}

    def end_headers(self) -> None:
        self.send_header("Cache-Control", "no-cache")  # So that a rebuilt page shows at once.
        super().end_headers()

    def handle(self) -> None:
        with suppress(ConnectionError):  # Stop may cut a download short.
            super().handle()

    def log_message(self, *_: Any) -> None:
        pass


def server_of(folder: Path, port: int) -> ThreadingHTTPServer:
    try:
        return ThreadingHTTPServer(("127.0.0.1", port), partial(Handler, directory=str(folder)))
    except (OSError, OverflowError) as error:
        raise InputError(f"cannot serve on port {port} ({error}): choose another with --port") from error


def _serve(arguments: argparse.Namespace) -> int:
    site = find_checkout() / "_build" / "html"
    if not (site / "index.html").is_file():
        raise InputError("the book is not built yet: run bmem book")
    with server_of(site, arguments.port) as server, suppress(KeyboardInterrupt):
        address = f"http://127.0.0.1:{server.server_port}/"
        print(f"The book is at {address} until you press Ctrl-C.", flush=True)
        if not arguments.no_browser:
            webbrowser.open(address)
        server.serve_forever()
    return 0
