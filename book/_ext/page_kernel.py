"""How pages are run: several at once, ahead of Sphinx, with the numbers that their prose quotes.

Sphinx can read pages side by side only by forking. So threads run them, each with a kernel of its own, and
Sphinx takes each page's outputs as it comes to it.
"""

import os
import threading
from collections import deque
from concurrent.futures import Future
from pathlib import Path
from typing import Any

from kept_kernel import KeptKernel
from myst_nb.core import execute
from myst_nb.core.execute.inline import NotebookClientInline
from myst_nb.core.read import create_nb_reader
from nbformat import NotebookNode
from sphinx.application import Sphinx
from sphinx.environment import BuildEnvironment

from bmem.course.kit.plain import EVAL, expression_of, plain_text
from bmem.runs.worker import ONE_THREAD

MOST_AT_ONCE = 4  # Each takes some thirty open files, and macOS allows 256.
runs: dict[Path, Future] = {}
thread = threading.local()


class Warnings(list):
    """A logger that holds its warnings back, so that Sphinx lays each to the right page."""

    def warning(self, message: str, **options: Any) -> None:
        self.append((message, options))

    def info(self, *_: Any, **__: Any) -> None:
        pass


class PageRun(NotebookClientInline):
    """A page in its kernel. Each quoted expression is evaluated where it stands, and again at the end."""

    def run(self) -> "PageRun":
        with self:
            self.quoted: dict[str, list[NotebookNode]] = {}
            self.reused: list[str] = []
            seen = []
            for index, cell in enumerate(self.notebook.cells):
                if cell.cell_type == "code":
                    self.code_cell_outputs(index)
                else:
                    seen += [
                        (expression_of(text), self.evaluate(text)) for _, text in EVAL.findall(cell.source)
                    ]
            self.finalise_client()
            for expression, outputs in seen:
                self.quoted[expression] = outputs
                # After Run All Cells, JupyterLab evaluates prose last, and would then show another number.
                if plain_text(self.evaluate(expression)) != plain_text(outputs):
                    self.reused.append(expression)
        return self

    def evaluate(self, expression: str) -> list[NotebookNode]:
        try:
            return self.eval_variable(expression_of(expression))
        except Exception as error:  # The page warns when it comes to quote this.
            return [NotebookNode(output_type="error", ename=type(error).__name__, evalue=str(error))]


class PageClient(execute.NotebookClientBase):
    """What Sphinx takes for a live kernel."""

    def start_client(self) -> None:
        self.run = runs.pop(self.path).result()
        self.exec_metadata = self.run.exec_metadata
        self.notebook.metadata.update(self.run.notebook.metadata)
        for cell, executed in zip(self.notebook.cells, self.run.notebook.cells, strict=True):
            if cell.cell_type == "code":
                cell.outputs, cell.execution_count = executed.outputs, executed.execution_count
        self.logger.info(f"Ran in {self.exec_metadata['runtime']:.1f} seconds")
        for message, options in self.run.logger:
            self.logger.warning(message, **options)

    def eval_variable(self, name: str) -> list[NotebookNode]:
        return self.run.quoted[expression_of(name)]

    def finalise_client(self) -> None:
        for expression in dict.fromkeys(self.run.reused):
            message = f"{{eval}}`{expression}` has another value at the page's end: do not reuse its names"
            self.logger.warning(message, subtype="eval")
        # The download gets the value itself, since plain Jupyter does not know the role.
        for cell in self.notebook.cells:
            if cell.cell_type == "markdown":
                cell.source = EVAL.sub(lambda role: plain_text(self.eval_variable(role[2])), cell.source)


def run_ahead(app: Sphinx, env: BuildEnvironment, pages: list[str]) -> None:
    pages.reverse()  # Late chapters train, and take longest. Started last, they would leave cores idle.
    waiting: deque[tuple[PageRun, Future]] = deque()
    for path in (Path(env.doc2path(page)) for page in pages):
        text = path.read_text(encoding=app.config.source_encoding)
        if reader := create_nb_reader(str(path), env.myst_config, env.mystnb_config, text):
            notebook, runs[path] = reader.read(text), Future()
            settings = env.mystnb_config.copy(**notebook.metadata.get("mystnb", {}))
            waiting.append((PageRun(notebook, path, settings, Warnings()), runs[path]))

    def work() -> None:
        thread.kernel = KeptKernel()
        while True:
            try:
                page, result = waiting.popleft()
            except IndexError:
                return thread.kernel.close()
            try:
                result.set_result(page.run())
            except Exception as error:
                result.set_exception(error)
            if result.exception() or not page.exec_metadata["succeeded"]:
                thread.kernel.close()  # It may be dead, or still busy.

    for _ in range(min(os.cpu_count() or 1, MOST_AT_ONCE)):
        worker = threading.Thread(target=work, daemon=True)  # Ctrl-C must not wait for the queue.
        worker.start()
        app.connect("env-updated", lambda *_, worker=worker: worker.join())


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("env-before-read-docs", run_ahead, priority=900)
    # MyST-NB has no setting for either of these.
    execute.NotebookClientInline = PageClient
    execute.inline.ModifiedNotebookClient = lambda notebook, **given: thread.kernel.client(notebook, **given)

    # Kernels inherit these: precompute the explorers, in this environment, with this checkout's library.
    os.environ["BMEM_PRECOMPUTE"] = "1"
    os.environ["JUPYTER_PREFER_ENV_PATH"] = "1"
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(app.srcdir), os.environ.get("PYTHONPATH")]))
    os.environ.update(ONE_THREAD)

    # On a new machine this builds the font cache, which would otherwise announce itself in a page.
    import matplotlib.font_manager  # noqa: F401

    return {"parallel_read_safe": False}
