"""A whole class: its roster, the sheets that came back, and the gradebook."""

from __future__ import annotations

import csv
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from bmem.course.worksheet import QUESTIONS, Grade, grade
from bmem.errors import InputError
from bmem.formats.delimited import as_text
from bmem.formats.escapes import is_formula
from bmem.formats.files import read_text

NAME = re.compile(r"(?i)(student|full)?[ _]*names?|students?")
PART = re.compile(r"(?i)(first|given|last|family|sur)[ _]*name")
NUMBER = re.compile(r"(?i)(student)?[ _]*(id|number)")


def read_roster(path: str | Path) -> list[str]:
    """A name on each line, or a spreadsheet whose header says where the names are."""
    lines = [line for line in read_text(path).splitlines() if line.strip(" ,;\t")]
    for separator in ",;\t":
        header, *rows = list(csv.reader(lines, delimiter=separator)) or [[]]
        for pattern in (NAME, PART, NUMBER):
            if places := [at for at, cell in enumerate(header) if pattern.fullmatch(cell.strip())]:
                names = (" ".join(row[at] for at in places if at < len(row)) for row in rows)
                return [" ".join(name.split()) for name in names if name.strip()]
    if any(re.search(r"[;\t]\s*\w|,.*,|@.*,|,.*@", line.strip(" ,;\t")) for line in lines):
        raise InputError(f"{path} has several columns: put the header 'name' above the one with the names")
    return [" ".join(line.strip(" ,;\t").strip('"').split()) for line in lines]


def file_name(student: str) -> str:
    """Letters, with their marks, and digits. Many scripts write vowels as marks."""
    kept = (c if unicodedata.category(c)[0] in "LMN" else " " for c in unicodedata.normalize("NFC", student))
    return f"homework-{'-'.join(''.join(kept).casefold().split())[:60]}.md"


@dataclass(frozen=True)
class Entry:
    """A line of the gradebook. A `problem` is for the teacher to settle."""

    student: str
    file: str
    grade: Grade | None
    problem: str


def mark_class(seed: str, sources: Iterable[str | Path], roster: Sequence[str] = ()) -> list[Entry]:
    """One bad sheet does not hold up the class. Folders are searched at any depth."""
    paths: dict[Path, None] = {}
    for source in map(Path, sources):
        inside = (
            p for p in sorted(source.rglob("*")) if p.is_file() and not _is_hidden(p.relative_to(source))
        )
        paths |= dict.fromkeys(inside if source.is_dir() else [source])
    if not paths:
        raise InputError("there are no sheets to grade")
    returned: dict[str, list[tuple[Path, Grade]]] = defaultdict(list)
    entries = []
    for path in paths:
        try:
            found = grade(seed, read_text(path))
            returned[_key(found.student)].append((path, found))
        except InputError as error:
            entries.append(Entry("", str(path), None, f"unreadable: {str(error).removeprefix(f'{path}: ')}"))
    for name, sheets in returned.items():
        shared = [f"duplicate: {len(sheets)} sheets"] if len(sheets) > 1 else []
        shared += ["not on the roster"] if roster and name not in map(_key, roster) else []
        entries += [Entry(g.student, str(path), g, "; ".join([*shared, *g.flags])) for path, g in sheets]
    entries += [Entry(name, "", None, "missing") for name in roster if _key(name) not in returned]
    return sorted(entries, key=lambda entry: (not entry.student, _key(entry.student)))


def _key(name: str) -> str:
    return " ".join(name.casefold().split())


def _is_hidden(path: Path) -> bool:
    return any(part.startswith((".", "__MACOSX")) for part in path.parts)


def gradebook(entries: Iterable[Entry]) -> str:
    """CSV for a spreadsheet. A mark that waits for the teacher is blank, and so is its total."""
    rows: list[list[object]] = [
        ["student", "points", *(f"q{n}" for n in range(1, len(QUESTIONS) + 1)), "problem", "file"]
    ]
    for entry in entries:
        found = entry.grade
        marks = (
            [""] * len(QUESTIONS)
            if not found
            else ["" if n in found.unread else m[0] for n, m in enumerate(found.marks, 1)]
        )
        student, problem, file = (
            f"'{text}" if is_formula(text) else text for text in (entry.student, entry.problem, entry.file)
        )
        rows.append([student, found.points if found and not found.unread else "", *marks, problem, file])
    return "\ufeff" + as_text(rows)
