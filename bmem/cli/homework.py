"""`bmem homework` and `bmem grade`."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path
from typing import Any

from bmem.cli.options import check_outputs, print_json
from bmem.errors import InputError
from bmem.formats.files import read_text, write_atomically


def register(commands: Any) -> None:
    homework = commands.add_parser("homework", help="a different task for each student, with worked answers")
    homework.add_argument("seed", metavar="SEED", help="any text; keep it from the students")
    homework.add_argument("students", nargs="*", metavar="STUDENT", help="a name or a number")
    homework.add_argument(
        "--roster", metavar="FILE", help="more students: a name on each line, or a spreadsheet's CSV"
    )
    homework.add_argument("--out", default="homework", metavar="DIR", help="default: homework")
    homework.set_defaults(handle=_homework)

    grade = commands.add_parser("grade", help="mark returned homework sheets")
    grade.add_argument("seed", metavar="SEED", help="the seed that the sheets were made with")
    grade.add_argument("sheets", nargs="+", metavar="SHEET", help="a returned sheet, or a folder of them")
    grade.add_argument("--roster", metavar="FILE", help="report the students who returned nothing")
    grade.add_argument("--gradebook", metavar="CSV", help="write a row for each student")
    grade.add_argument("--json", action="store_true", help="print JSON instead of text")
    grade.set_defaults(handle=_grade)


def _homework(arguments: argparse.Namespace) -> int:
    from bmem.course import sheet, worked_answer
    from bmem.course.classroom import file_name, read_roster

    students = [*arguments.students, *(read_roster(arguments.roster) if arguments.roster else [])]
    if not students:
        raise InputError("name some students, or give a --roster")
    files: dict[Path, str] = {}
    for student in students:
        for folder, write in (("sheets", sheet), ("answers", worked_answer)):
            path, text = Path(arguments.out, folder, file_name(student)), write(arguments.seed, student)
            if path in files:
                raise InputError(f"{student!r} is too like an earlier name: add a number to one of them")
            if path.exists() and read_text(path) != text:
                raise InputError(f"{path} exists and has other content: choose another --out")
            files[path] = text
    # The answers must not follow the book into a public repository.
    write_atomically(Path(arguments.out, "answers", ".gitignore"), "*\n")
    for path, text in files.items():
        write_atomically(path, text)
    print(f"Hand out {Path(arguments.out, 'sheets')}, and keep {Path(arguments.out, 'answers')}.")
    return 0


def _grade(arguments: argparse.Namespace) -> int:
    from bmem.course.classroom import gradebook, mark_class, read_roster

    entries = mark_class(
        arguments.seed, arguments.sheets, read_roster(arguments.roster) if arguments.roster else ()
    )
    if arguments.gradebook is not None:
        check_outputs(
            [arguments.gradebook], filter(None, [arguments.roster, *(entry.file for entry in entries)])
        )
        text = gradebook(entries)
        if Path(arguments.gradebook).exists() and Path(arguments.gradebook).read_bytes() != text.encode():
            raise InputError(f"{arguments.gradebook} exists and may hold your own marks: choose another name")
        write_atomically(arguments.gradebook, text)
    for entry in entries:
        if entry.problem:
            print(f"bmem: {entry.file or entry.student}: {entry.problem}", file=sys.stderr)
    if arguments.json:
        marked = [(entry, entry.grade) for entry in entries if entry.grade]
        print_json(
            [
                {
                    "student": g.student,
                    "points": g.points,
                    "marks": g.marks,
                    "file": e.file,
                    "problem": e.problem,
                }
                for e, g in marked
            ]
        )
    else:
        print("\n\n".join(str(entry.grade) for entry in entries if entry.grade))
    return 2 if any(entry.file and not entry.grade for entry in entries) else 0
