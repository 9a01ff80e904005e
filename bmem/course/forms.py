"""The form at the foot of a homework sheet: writing it, and reading it as students fill it in."""

from __future__ import annotations

import base64
import hashlib
import re
from collections.abc import Sequence

from bmem.errors import InputError

FORMAT = 1
FIELD = re.compile(r"(?i)[\s>*_`-]*(format|student|task|answer\s*\d)[*_`]*\s*[:=：][*_]*(.*)")


def _seal(seed: str, name: str) -> str:
    return hashlib.sha256(f"task\n{seed}\n{name}".encode()).hexdigest()[:6]


def form(seed: str, student: str, answers: Sequence[str]) -> list[str]:
    """The line `task` holds the name as it was issued, in letters that no keyboard or editor changes."""
    name = " ".join(student.split())
    task = f"{base64.b32encode(name.encode()).decode().rstrip('=').lower()}-{_seal(seed, name)}"
    lines = [f"format: {FORMAT}", f"task: {task}", f"student: {student.strip()}"]
    lines += [f"answer {number}: {answer}" for number, answer in enumerate(answers, 1)]
    # Indented text is a code block, so a name stays text wherever the sheet is rendered.
    return ["## Answers", "", *(f"    {line}" for line in lines), ""]


def read_form(text: str) -> dict[str, str]:
    """Each field's text. An answer may go on over the lines beneath it."""
    entries: list[list[str]] = []
    for line in text.splitlines():
        if found := FIELD.fullmatch(line):
            entries.append(["".join(found[1].lower().split()), found[2].strip()])
        elif entries and entries[-1][0].startswith("answer") and not line.lstrip().startswith("```"):
            more = re.sub(r"^\s*[-*>] ", "", line).strip()
            # Beneath an answer that is there, a line is working or a remark, unless that answer breaks off.
            if more and (not entries[-1][1] or entries[-1][1].endswith((",", "|", ";"))):
                entries[-1][1] = f"{entries[-1][1]} {more}".strip()
    fields: dict[str, str] = {}
    for key, value in entries:
        if value and fields.setdefault(key, value) != value:
            raise InputError(f"there are two different lines for {key}")
    if fields.get("format", str(FORMAT)) != str(FORMAT):
        raise InputError(f"the sheet has format {fields['format'][:20]!r}, and this bmem reads {FORMAT}")
    return fields


def issued_to(seed: str, fields: dict[str, str]) -> str:
    """The name that the sheet's task was drawn for."""
    if "task" not in fields:
        if "student" not in fields:
            raise InputError("there is no line 'student: NAME'")
        return fields["student"]
    letters, _, seal = fields["task"].lower().partition("-")
    try:
        name = base64.b32decode(letters.upper() + "=" * (-len(letters) % 8)).decode()
    except ValueError:
        raise InputError("its line 'task' has been changed") from None
    if seal != _seal(seed, name):
        raise InputError("its line 'task' does not fit: check the seed")
    return name
