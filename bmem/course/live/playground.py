"""The playground: a task from a timeline, from Python or from a log, and what its certificate shows."""

from __future__ import annotations

import re
import tempfile
from collections.abc import Callable
from contextlib import chdir
from dataclasses import replace
from html import escape
from itertools import count
from pathlib import Path
from typing import Any

import bmem
from bmem import show
from bmem.course.live.session import Session
from bmem.course.timelines import timeline
from bmem.errors import InputError

TIME_LIMIT = 5.0


def with_distractors(text: str) -> bmem.Episodes:
    """A timeline in which `distract 4` is a cue of 4 values that no decision can name."""
    numbers = count(1)
    episodes = timeline(re.sub(r"(^|[,;\n])\s*distract\b", lambda at: f"{at[1]}cue _{next(numbers)}", text))
    phases = tuple(re.sub(r"^cue _\d+$", "distract", phase) for phase in episodes.phases or ())
    return replace(episodes, phases=phases, whole=True)


class Playground:
    def __init__(self) -> None:
        self.certificate: bmem.Certificate | None = None

    def _solve(self, episodes: Callable[[], bmem.Episodes]) -> dict[str, Any]:
        self.certificate = None
        try:
            self.certificate = found = bmem.certify(episodes(), TIME_LIMIT)
        except InputError as error:
            return {"error": f"No staircase: {error}"}
        return {"html": show.display_html(found), "status": found.status}

    def timeline(self, text: str) -> dict[str, Any]:
        return self._solve(lambda: with_distractors(text))

    def python(self, source: str) -> dict[str, Any]:
        session = Session()
        outputs = session.execute(source, "cell 1", quiet=True)
        printed = "".join(each.get("text", "") for each in outputs)
        if outputs and "error" in outputs[-1]:
            return {"error": printed + outputs[-1]["error"]}
        stated = isinstance(session.value, bmem.tasks.Task | bmem.Episodes)
        task = session.value if stated else session.names.get("task")
        if isinstance(task, bmem.tasks.Task):
            session.names["task"] = task
            # The laws are the reader's code, so their faults get its line numbers.
            fault = session.execute("task.episodes()", "task", quiet=True)
            if fault and "error" in fault[-1]:
                return fault[-1]
            task = session.value
        if not isinstance(task, bmem.Episodes):
            return {"error": "No staircase: end the code with a Task or with Episodes, or call one `task`."}
        return self._solve(lambda: task) | {"printed": printed}

    def log(self, name: str, data: Any, options: dict[str, Any]) -> dict[str, Any]:
        """`options` are the page's fields. Blank ones are left out, and commas part several columns."""
        given = {key: value for key, value in options.items() if value}
        for key in {"episode", "observation", "action"} & set(given):
            given[key] = [column.strip() for column in given[key].split(",")]
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            (path := Path(Path(name).name)).write_bytes(bytes(data))
            return self._solve(lambda: bmem.read_episodes(path, **given))

    def pictures(self) -> dict[str, str]:
        """The classes and the controller, or for each the reason why it is not drawn."""
        found = self.certificate
        if found is None:
            return {}

        def picture(draw: Callable[[], Any]) -> str:
            try:
                return str(draw()._repr_html_())
            except InputError as error:
                return f"<p>Not drawn: {escape(str(error))}.</p>"

        return {
            "classes": picture(lambda: show.history_tree(found)),
            "controller": picture(lambda: show.state_diagram(found.controller)),
        }

    def saved(self) -> str:
        """The certificate's file, for `bmem verify`."""
        if self.certificate is None:
            raise InputError("there is no certificate yet")
        with tempfile.TemporaryDirectory() as folder:
            self.certificate.save(path := Path(folder, "certificate.json"))
            return path.read_text(encoding="utf-8")
