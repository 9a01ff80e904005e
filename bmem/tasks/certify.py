"""`certify`, for stated tasks as well as for episodes."""

from __future__ import annotations

from contextlib import suppress
from typing import Any, overload

from bmem.episodes import Episodes
from bmem.errors import InputError
from bmem.exact.certificate import Certificate
from bmem.exact.deadline import Deadline
from bmem.exact.result import Result
from bmem.progress import progress_line
from bmem.samples.certify import certify_episodes
from bmem.tasks.finite import Task
from bmem.tasks.unlisted import certify_chain

FEW_HISTORIES = 20_000


@overload
def certify(episodes: Episodes, time_limit: float | Deadline = ..., progress: bool = ...) -> Certificate: ...
@overload
def certify(episodes: Task, time_limit: float | Deadline = ..., progress: bool = ...) -> Result: ...
def certify(episodes: Any, time_limit: float | Deadline = 10.0, progress: bool = False) -> Result:
    """The least memory that reproduces the expert of these episodes, or of a task, at each step and in total.

    Searching, which only non-transitive steps need, stops after `time_limit` seconds with proven bounds.
    The status is `thin` if the episodes are a sample that shows too little of its task.

    >>> cues = Episodes.from_rows([[(cue, "wait"), ("blank", "wait"), ("go", cue)] for cue in "ab"])
    >>> certify(cues).column("lower").tolist()
    [0.0, 1.0, 1.0]
    """
    deadline = Deadline.of(time_limit)
    with progress_line(progress):
        if not isinstance(episodes, Task):
            is_arm_task = callable(getattr(episodes, "episodes", None))
            return certify_episodes(episodes.episodes() if is_arm_task else episodes, deadline)
        result = certify_chain(episodes.chain(), deadline.share(0.7))
        histories = sum(step.histories or FEW_HISTORIES for step in result.steps)
        if result.bounds_meet or histories >= FEW_HISTORIES:
            return result
        # The best controller may part histories that the graph merges, and a listing lets it.
        with suppress(InputError):
            listed = certify_episodes(episodes.episodes(), deadline)
            listed.by_phase = result.by_phase
            return listed
        return result
