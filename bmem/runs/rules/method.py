"""What rules share: their bars, the seeds that confirm, and how a record leaves the paper's method."""

from __future__ import annotations

from bmem.runs.results import ROUNDING, SUCCESS_MARGIN, Runs

RELIABLE = 6 / 8
FIRST_CONFIRMING_SEED = 8


def earlier(runs: Runs) -> Runs:
    """The runs on the seeds that first attempts use."""
    return runs.keep(lambda record: record["seed"] < FIRST_CONFIRMING_SEED)


def confirming(runs: Runs) -> Runs:
    """The runs on seeds that were left unused until the recipe and the rule had been fixed."""
    return runs.keep(lambda record: record["seed"] >= FIRST_CONFIRMING_SEED)


def changes(*groups: Runs) -> list[str]:
    """The heads, codes and encoders of these runs that are not the paper's."""
    found = []
    for record in (record for runs in groups for record in runs):
        given = record["settings"] | {k: v for k, v in record["parameters"].items() if v is not None}
        if given["learner"] in ("forecast", "unannealed") and given.get("recipe", "quick") == "quick":
            found.append("our forecast head, with an output for each step, replaces the random offset")
        if given["learner"] in ("identification", "separate") and given["binary"]:
            found.append("identification names the mode bit by bit")
        if given.get("geometry", "sphere") != "sphere":
            found.append(f"{given['geometry']} codes replace those of unit length")
        if given.get("encoder_updates"):
            found.append("the image encoder is trained first and frozen")
    return list(dict.fromkeys(found))


def does_better(runs: Runs, other: Runs) -> bool:
    """Is it ahead in success, and also in strict success, which a wrong side does not earn?"""
    lead = runs.mean("strict_success") - other.mean("strict_success")
    return runs.succeeds_more_than(other) and lead >= SUCCESS_MARGIN - ROUNDING
