"""Homework as text: the student's sheet, the instructor's worked answer, and the grader."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import permutations

from bmem.course.forms import form, issued_to, read_form
from bmem.course.homework import CUES, Homework, draw
from bmem.errors import InputError

UNREAD = "cannot read"
TOLERANCE = 0.0101
QUESTIONS = {
    "A robot keeps the whole history. What is its rate at step 2?": 1,
    "What is the instantaneous requirement at step 3?": 1,
    "Which pairs of cues conflict at step 2? Write them like `ab ce`.": 2,
    "Is compatibility transitive at step 2? Write `yes` or `no`.": 1,
    "Give the cells of a least memory at step 2. Write them like `ac | b | def`.": 2,
    "Give the requirement at each of the five steps, separated by spaces.": 2,
    "What surplus does the robot of question 1 have at step 5?": 1,
}


def _checked(seed: str, student: str) -> Homework:
    if not str(seed).strip() or not student.strip() or not student.isprintable():
        raise InputError("homework needs a seed, and a student's name on one line")
    return draw(str(seed), student)


def _statement(task: Homework) -> list[str]:
    rows = zip(CUES, task.weights, task.turns, task.lamps, task.bins, strict=True)
    return [
        "A robot sees a cue at step 1 and a blank at step 2, and waits at both. At step 3 it sees a door, "
        "and turns. At step 4 it sees a lamp, and waits. At step 5 it sees three bins, and picks one. The "
        "cue decides the lamp and the expert's actions. Its chance is proportional to its weight.",
        "",
        "| Cue | Weight | Turn (step 3) | Lamp (step 4) | Bin (step 5) |",
        "| --- | --- | --- | --- | --- |",
        *(f"| {' | '.join(map(str, row))} |" for row in rows),
        "",
    ]


def sheet(seed: str, student: str) -> str:
    """The Markdown that the student fills in and returns. It does not give the seed away."""
    asked = [f"{n}. {text} [{points}]" for n, (text, points) in enumerate(QUESTIONS.items(), 1)]
    how = "Work by hand. Give bits to two decimals, on the lines below. Points are in brackets."
    head = ["# Homework: the least memory", "", *_statement(_checked(seed, student))]
    return "\n".join([*head, *asked, "", how, "", *form(str(seed), student, [""] * len(QUESTIONS))])


def _grouped(*keys: Sequence[str]) -> list[str]:
    groups: dict[tuple[str, ...], str] = {}
    for cue, key in zip(CUES, zip(*keys, strict=True), strict=True):
        groups[key] = groups.get(key, "") + cue
    return list(groups.values())


def _entropy(task: Homework, cells: Sequence[str]) -> str:
    masses = [sum(task.weights[CUES.index(cue)] for cue in cell) for cell in cells]
    return f"H({', '.join(map(str, masses))}) = {task.rate(cells):.3f}"


def _numbers(task: Homework) -> dict[int, list[float]]:
    """The answers that are numbers, by question."""
    steps, whole = task.certificate.steps, task.rate(CUES)
    required = [step.lower for step in steps]
    return {1: [whole], 2: [steps[2].instantaneous], 6: required, 7: [whole - required[4]]}


def worked_answer(seed: str, student: str) -> str:
    """The instructor's Markdown: the reasoning, and then the filled form."""
    task = _checked(seed, student)
    numbers, best = _numbers(task), task.colourings[0]
    late = [pair for pair in task.conflicts if len({task.turns[CUES.index(cue)] for cue in pair}) == 1]
    bridges = [
        f"No: {b} is compatible with both {a} and {c}, which conflict."
        for a, b, c in permutations(CUES, 3)
        if a + c in task.conflicts and not task.clashes([a + b, b + c])
    ]
    steps = [
        f"Every cue is a cell of its own: {_entropy(task, CUES)}.",
        f"Only the turn matters now, so the cells are {' | '.join(_grouped(task.turns))}: "
        f"{_entropy(task, _grouped(task.turns))}.",
        "Cues with different turns conflict, with the witness (wait, door). Cues with one turn conflict "
        f"if they also have the same lamp but different bins, which adds {', '.join(late)}. Different lamps "
        "leave no common future: the lamp tells those cues apart in time.",
        (bridges or [f"Yes: the compatible pairs form the classes {' | '.join(best)}."])[0],
        "Merging two cells lowers the entropy, so try only the colourings in which no two can merge: "
        + "; ".join(f"{' | '.join(cells)} costs {_entropy(task, cells)}" for cells in task.colourings)
        + ". The first is a best one.",
        f"Step 1 needs 0, since the cue is in view. Steps 2 and 3 have the same conflicts, and need "
        f"{task.rate(best):.3f}. Step 4 needs the bin given the lamp, which is the entropy of both, "
        f"{_entropy(task, _grouped(task.lamps, task.bins))}, less that of the lamp, "
        f"{_entropy(task, _grouped(task.lamps))}. Step 5 needs the bin: "
        f"{_entropy(task, _grouped(task.bins))}.",
        f"Its code is sufficient, so its surplus is its rate less the requirement: {numbers[1][0]:.3f} − "
        f"{numbers[6][4]:.3f}.",
    ]
    words = {3: " ".join(task.conflicts), 4: "no" if bridges else "yes", 5: " | ".join(best)}
    answers = words | {n: " ".join(f"{abs(bits):.2f}" for bits in values) for n, values in numbers.items()}
    head = [
        "# Worked answer",
        "",
        *_statement(task),
        "H(…) is the entropy, in bits, of these weights' shares.",
        "",
    ]
    body = [f"{number}. {text}" for number, text in enumerate(steps, 1)]
    return "\n".join([*head, *body, "", *form(str(seed), student, [answers[n] for n in sorted(answers)])])


@dataclass(frozen=True)
class Grade:
    """`marks` has the points and a comment for each question. `flags` are for the teacher to look at."""

    student: str
    marks: tuple[tuple[float, str], ...]
    is_tied: bool = True  # To its task, by the sheet's table or its line `task`.

    @property
    def unread(self) -> list[int]:
        """The questions whose answers could not be read. They have no points yet, and are not wrong."""
        return [number for number, (_, comment) in enumerate(self.marks, 1) if comment.startswith(UNREAD)]

    @property
    def flags(self) -> list[str]:
        untied = [] if self.is_tied else ["only the name says which task this is: check it and the seed"]
        return [*untied, *(f"mark answer {number} by hand" for number in self.unread)]

    @property
    def points(self) -> float:
        return round(sum(points for points, _ in self.marks), 2)

    def __str__(self) -> str:
        lines = [f"  {n}. {points:g}: {comment}" for n, (points, comment) in enumerate(self.marks, 1)]
        return "\n".join(
            [
                f"{self.student}: {self.points:g} of {sum(QUESTIONS.values())}",
                *lines,
                *(f"  Flag: {flag}" for flag in self.flags),
            ]
        )


def _mark_numbers(text: str, right: list[float]) -> tuple[float, str]:
    value = re.split(r"[=≈]", text)[-1]  # What stands before is a name, or the working.
    words = re.split(r"[,;]?\s+|;", re.sub(r"bits?|about|[`*~\[\]()]", "", value).strip(" ."))
    if len(words) == 1 and words[0].count(",") == len(right) - 1:
        words = words[0].split(",")
    with suppress(ValueError):
        given = [float(word.replace(",", ".")) for word in words]
        if len(given) == len(right):
            wrong = [
                t
                for t, pair in enumerate(zip(given, right, strict=True), 1)
                if not abs(pair[0] - pair[1]) < TOLERANCE
            ]
            where = f" at step {', '.join(map(str, wrong))}" * (len(right) > 1)
            return 1 - len(wrong) / len(right), f"wrong{where}" if wrong else "right"
    return 0, f"{UNREAD} {text[:40]!r} as {len(right)} number{'s' * (len(right) > 1)}"


def _mark_pairs(task: Homework, text: str) -> tuple[float, str]:
    letters = re.findall(r"[^\W_]", text)
    if len(letters) % 2 or not letters or not set(letters) <= set(CUES):
        return 0, f"{UNREAD} {text[:40]!r} as pairs of cues"
    given = {"".join(sorted(pair)) for pair in zip(letters[::2], letters[1::2], strict=True)}
    faults = {"missing": set(task.conflicts) - given, "compatible": given - set(task.conflicts)}
    told = "; ".join(f"{name}: {' '.join(sorted(pairs))}" for name, pairs in faults.items() if pairs)
    return {0: 1, 1: 0.5}.get(sum(map(len, faults.values())), 0), told or "right"


def _mark_cells(task: Homework, text: str) -> tuple[float, str]:
    parts = re.split(r"[|/;})]" if re.search(r"[|/;})]", text) else r"[,\s]", text)
    cells = [cell for part in parts if (cell := re.sub(r"\W", "", part))]
    if not cells or not set("".join(cells)) <= set(CUES):
        return 0, f"{UNREAD} {text[:40]!r} as cells of cues"
    if sorted("".join(cells)) != list(CUES):
        return 0, "the cells must hold each cue exactly once"
    if clashes := task.clashes(cells):
        return 0, f"{' and '.join(clashes[0])} conflict, but share a cell"
    spare = task.rate(cells) - task.certificate.steps[1].lower
    return (1, "right") if spare < 1e-9 else (0.5, f"safe, but {spare:.3f} bits above the least")


def _mark_yes(text: str, right: bool) -> tuple[float, str]:
    if not (said := re.match(r"\W*(?:(yes|y|true)|no|n|false|not transitive)\b", text)):
        return 0, f"{UNREAD} {text[:40]!r} as yes or no"
    return (1, "right") if bool(said[1]) == right else (0, "wrong")


def grade(seed: str, text: str) -> Grade:
    """Mark a returned sheet. Any best partition is accepted, and numbers within 0.01."""
    fields = read_form(text)
    task = _checked(seed, student := issued_to(str(seed), fields))
    table = re.findall(r"(?m)^\|\s*[a-f]\s*\|\s*(\d+)\s*\|", text)
    if table and table != list(map(str, task.weights)):
        raise InputError("its table is not this student's: check the seed and the name")
    marks, numbers = [], _numbers(task)
    for number, points in enumerate(QUESTIONS.values(), 1):
        if not (answer := fields.get(f"answer{number}", "").lower()):
            share, comment = 0.0, "no answer"
        elif number in numbers:
            share, comment = _mark_numbers(answer, numbers[number])
        elif number == 4:
            share, comment = _mark_yes(answer, bool(task.certificate.steps[1].transitive))
        else:
            share, comment = (_mark_pairs if number == 3 else _mark_cells)(task, answer)
        marks.append((round(share * points, 2), comment))
    return Grade(student, tuple(marks), bool(table) or "task" in fields)
