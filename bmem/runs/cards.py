"""Claims as a page shows them: a line each, with the grade, which opens to the numbers."""

from __future__ import annotations

from dataclasses import dataclass, replace
from html import escape

from bmem.runs.claims import Claim, judge
from bmem.runs.contents import CHAPTER_OF, EXHIBITS, TITLES
from bmem.runs.grades import GRADES

MARKS = dict(zip(GRADES, "✓≈△✗○", strict=True))
# Translucent, so that the text keeps the page's color in either theme.
TINTS = dict(zip(GRADES, ["#009e7340", "#56b4e940", "#e69f0040", "#d55e0050", "#88888840"], strict=True))


@dataclass(frozen=True, repr=False)
class Verdicts:
    """With `linked`, each title leads from the claims page to its chapter."""

    claims: list[Claim]
    linked: bool = False
    folded_as: str = ""

    def fold(self, summary: str = "Beside the paper") -> Verdicts:
        """The same, shut away under these words."""
        return replace(self, folded_as=summary)

    def _repr_html_(self) -> str:
        body = "".join(map(self._card, self.claims)) or "None."
        if self.folded_as:
            body = f'<details class="bmem-fold"><summary>{escape(self.folded_as)}</summary>{body}</details>'
        return f'<div class="bmem mathjax_ignore">{body}</div>'

    def _card(self, claim: Claim) -> str:
        title = escape(TITLES[claim.id])
        if self.linked:
            title = f'<a href="../notebooks/{CHAPTER_OF[claim.id]}.html#claim-{claim.id}">{title}</a>'
        badge = (
            f'<span style="background:{TINTS[claim.grade]};border-radius:1em;padding:.1em .6em;'
            f'white-space:nowrap;font-weight:600">{MARKS[claim.grade]} {claim.grade}</span>'
        )
        sections = {
            f"The paper (§{claim.section.replace(' ', ', ')})": claim.paper.split("; "),
            "Ours": claim.ours.split("; ") if claim.ours else [],
            "Short of a match": claim.shortfalls,
            "The cause, as far as we know it": [claim.cause] if claim.cause else [],
            "It holds when": [claim.reproduced_when],
            "Our setup": [claim.departures] if claim.departures else [],
            "Attempts": [str(claim.attempts)] if claim.attempts > 1 else [],
        }
        body = "".join(
            f'<b>{name}</b><ul style="margin:0 0 .4em">'
            + "".join(f"<li>{escape(line)}</li>" for line in lines)
            + "</ul>"
            for name, lines in sections.items()
            if lines
        )
        return (
            f'<details class="bmem-claim" id="claim-{claim.id}" style="margin:.4em 0">'
            f'<summary style="cursor:pointer">{badge} {title}</summary>'
            f'<div style="font-size:.9em;margin:.5em 0 1em 1.1em">{body}'
            f"To check it: <code>bmem claims {claim.id}</code></div></details>"
        )

    def __repr__(self) -> str:
        return "\n".join(f"{claim.grade}: {TITLES[claim.id]}" for claim in self.claims)


def verdicts(*ids: str) -> Verdicts:
    """These claims as a chapter shows them."""
    return Verdicts(judge(*ids))


def exhibit_grades() -> dict[str, str]:
    """For each of the paper's figures and tables, the lowest grade among the claims that it bears on."""
    grades = {claim.id: claim.grade for claim in judge(*{name for ids in EXHIBITS.values() for name in ids})}
    lowest = {
        name: max((grades[each] for each in ids), key=GRADES.index) for name, ids in EXHIBITS.items() if ids
    }
    return {
        name: f"{MARKS[lowest[name]]} {lowest[name]}" if name in lowest else "no claim" for name in EXHIBITS
    }
