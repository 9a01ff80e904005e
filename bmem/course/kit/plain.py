"""A page's executed notebook, rewritten from MyST to the Markdown that plain Jupyter shows."""

from __future__ import annotations

import re
from copy import deepcopy
from pathlib import Path

from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell

OPENING = re.compile(r"(:{3,})\{([\w:-]+)\} *(.*)")
LABELLED = re.compile(r"(?m)^:{3,}\{(?:prf:)?(\w+)(?:-start)?\} *(.*)\n(?::class:.*\n)?:label: *(\S+)")
HEAVY = re.compile(r"\b(learn|torch|arm|probes|runs|pandas|sklearn|popgym|memory_chain|community)\b")
INSTALL = """**To run this notebook,** install bmem into the Python that runs Jupyter, in one of two ways.

- In the folder of the course kit that has the wheel: `pip install "{wheel}{extra}" ipywidgets`
- In a copy of the project: `pip install ".{extra}" ipywidgets`

It needs no other file. Names in italics that point elsewhere are chapters, terms or results of the book."""


class Names:
    """What the book's labels and citation keys read as, where there is no link to follow."""

    def __init__(self, root: Path) -> None:
        from pybtex.database import parse_file

        self.labels: dict[str, str] = {}
        for source in [*root.glob("notebooks/*.md"), *root.glob("book/**/*.md")]:
            for kind, title, label in LABELLED.findall(source.read_text(encoding="utf-8")):
                self.labels[label] = f"the {kind} *{title.split(' · ')[0]}*"
        self.sources: dict[str, tuple[str, str]] = {}
        for key, entry in parse_file(root / "book" / "references.bib", "bibtex").entries.items():
            authors = [
                " ".join(person.rich_last_names[0].render_as("text").split())
                for person in entry.persons["author"]
            ]
            who = f"{authors[0]} et al." if len(authors) > 2 else " and ".join(authors)
            self.sources[key] = who, entry.fields.get("year", "n.d.")

    def _role(self, found: re.Match[str]) -> str:
        role, target = found.groups()
        if role.startswith("cite"):
            cited = [self.sources[key.strip()] for key in target.split(",")]
            if role == "cite:t":
                return "; ".join(f"{who} ({year})" for who, year in cited)
            return f"({'; '.join(map(', '.join, cited))})"
        if role == "term" or "<" in target:
            return f"*{target.split('<')[0].strip()}*"
        name, before = self.labels[target], found.string[: found.start()].rstrip()
        return name[0].upper() + name[1:] if not before or before.endswith((".", "?")) else name

    def inline(self, text: str) -> str:
        text = re.sub(r"\{(term|ref|prf:ref|cite:[tp])\}`([^`]+)`", self._role, text)
        return re.sub(r"\[([^\]]+)\]\((?!https?:)[^)\s]*(?:\.md|#)[^)\s]*\)", r"*\1*", text)


class Rewriter:
    """Follows the directives from cell to cell, since a solution may hold code cells."""

    def __init__(self, names: Names, solutions: bool) -> None:
        self.names, self.solutions = names, solutions
        self.in_solution = False

    @property
    def hidden(self) -> bool:
        return self.in_solution and not self.solutions

    def _frame(self, kind: str, title: str) -> tuple[str, str]:
        """The lines that stand before and after a directive's text."""
        if kind == "solution":
            return "<details><summary><b>Solution</b></summary>", "</details>"
        if kind == "solution-start":
            return "**Solution.**", ""
        if kind.endswith("-end"):
            return "", ""
        if kind == "prf:proof":
            return "*Proof.*", "∎"
        if kind == "admonition":
            return f"**{title}**", "---"
        word = kind.removeprefix("prf:").removesuffix("-start").capitalize()
        heading = f"{word}: {title}" if title else word
        return (f"### {heading}", "") if word == "Exercise" else (f"**{heading}**", "")

    def markdown(self, source: str) -> str:
        kept, open_directives, in_options = [], [], False
        for line in source.split("\n"):
            if in_options and re.match(r":\w+:", line):
                continue
            in_options, ends_solution = False, False
            if found := OPENING.fullmatch(line):
                fence, kind, title = found.groups()
                self.in_solution |= kind in ("solution", "solution-start")
                before, after = self._frame(kind, title)
                open_directives.append((fence, after, kind in ("solution", "solution-end")))
                line, in_options = f"\n{before}\n", True
            elif open_directives and line == open_directives[-1][0]:
                _, after, ends_solution = open_directives.pop()
                line = f"\n{after}\n"
            if not self.hidden:
                kept.append(line)
            self.in_solution &= not ends_solution
        return self.names.inline(re.sub(r"\n{3,}", "\n\n", "\n".join(kept)).strip())


def plain_notebook(executed: NotebookNode, names: Names, solutions: bool = True) -> NotebookNode:
    """Its first cell says what to install. Without `solutions`, their text, code and outputs are gone."""
    from importlib.metadata import version

    notebook, rewriter, cells = deepcopy(executed), Rewriter(names, solutions), []
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            cell.source, cell.metadata = rewriter.markdown(cell.source), {}
        elif rewriter.hidden:
            continue
        else:
            tags = set(cell.metadata.get("tags", ()))
            if "needs-solution" in tags and not solutions:
                cell.outputs = []
            folded = tags & {"hide-input", "remove-input", "remove-cell"}
            cell.metadata = {"jupyter": {"source_hidden": True}} if folded else {}
        if cell.source:
            cells.append(cell)
    code = [cell for cell in cells if cell.cell_type == "code"]
    for number, cell in enumerate(code, 1):
        for counted in (cell, *(output for output in cell.outputs if "execution_count" in output)):
            counted.execution_count = number
    extra = "[notebooks]" if any(HEAVY.search(cell.source) for cell in code) else ""
    first = new_markdown_cell(INSTALL.format(wheel=f"bmem-{version('bmem')}-py3-none-any.whl", extra=extra))
    notebook.cells, notebook.nbformat_minor = [first, *cells], 5
    for number, cell in enumerate(notebook.cells):
        cell.id = f"cell-{number}"
    # With Jupytext's pairing left in, saving would write a second file.
    notebook.metadata = {
        key: notebook.metadata[key] for key in ("kernelspec", "language_info") if key in notebook.metadata
    }
    return notebook
