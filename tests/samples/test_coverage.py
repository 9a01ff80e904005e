"""A sample that shows too little is thin, and a listing of cases is not."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from trees import case

import bmem
from bmem import Episodes, certify


def bare(model):
    """The same episodes as somebody would type them, with no weights."""
    return Episodes.from_rows(map(model.row, range(len(model))))


def random_log(seed, episodes, steps, symbols):
    random = np.random.default_rng(seed)
    return Episodes.from_rows(
        map(zip, random.integers(symbols, size=(episodes, steps)), random.integers(2, size=(episodes, steps)))
    )


def distracted(size, posters=8, seed=0):
    """A cue, random posters and a turn, with the cue as the code."""
    random = np.random.default_rng(seed)
    cues = random.integers(4, size=size)
    rows = [
        [(f"cue{c}", "wait"), *((p, "wait") for p in random.integers(6, size=posters)), ("go", c)]
        for c in cues
    ]
    return Episodes.from_rows(rows), np.repeat(cues[:, None], posters + 2, axis=1)


LISTINGS = [
    *(
        Episodes.from_rows([[(n, "wait"), ("blank", "wait"), ("go", n % 4)] for n in range(k)])
        for k in (2, 3, 8, 26)
    ),
    *(bare(case(name)) for name in ("gap", "gap-3x2", "rereveal", "reveal", "three-histories", "corridor-3")),
    Episodes.from_rows([[(card, cards[0]) for card in cards] for cards in product(range(4), repeat=4)]),
    Episodes.from_rows(
        [[(bit, sum(bits[: t + 1]) % 2) for t, bit in enumerate(bits)] for bits in product((0, 1), repeat=6)]
    ),
    Episodes.from_rows([[("a", "wait"), ("go", "left")], [("b", "wait")]]),
]


@pytest.mark.parametrize("episodes", LISTINGS)
def test_a_listing_of_cases_is_exact(episodes):
    certificate = certify(episodes)
    assert certificate.status == "exact" and not certificate.warnings


@pytest.mark.parametrize(
    "shape", [(2, 30, 3), (3, 12, 2), (5, 8, 3), (10, 5, 2), (25, 3, 50), (8, 6, 1), (200, 6, 3)]
)
def test_a_random_log_is_thin(shape):
    assert {certify(random_log(seed, *shape), time_limit=0).status for seed in range(20)} == {"thin"}


def test_chance_differences_between_laws_are_thin_however_large_the_log():
    sample = case("reveal-stochastic").sample(100_000, 0)
    certificate = certify(sample)
    assert certificate.status == "thin" and "no more than chance" in certificate.warnings[0]
    assert "sample's minimum" in certificate.table()
    assert (
        certify(replace(sample, whole=True)).status == certify(case("gap").sample(5000, 0)).status == "exact"
    )


def test_a_written_sample_stays_a_sample_and_a_written_task_whole(tmp_path):
    for episodes in (bmem.tasks.gap().sample(40, 0), random_log(0, 10, 9, 3), bmem.tasks.cue_corridor()):
        bmem.write_episodes(episodes, tmp_path / "log.csv")
        assert certify(bmem.read_episodes(tmp_path / "log.csv")).status == certify(episodes).status


def test_a_rate_at_the_log_of_the_episodes_reads_at_least():
    certificate = certify(Episodes.from_rows([[(n, "wait"), ("go", n)] for n in range(64)]))
    assert [step["at_least"] for step in certificate.to_json()["steps"]] == [False, True]
    assert "at least 6.000" in certificate.table() and "at least" in certificate.warnings[-1]


def test_an_audit_gives_no_surplus_where_the_log_is_thin():
    audit = bmem.audit(*distracted(500))
    assert [step["surplus"] for step in audit.to_json()["steps"]] == [0, *[None] * 9]
    assert audit.sufficient and not audit.minimal() and audit.status == "thin"
    assert "at most" not in audit.table() and "Coverage is thin" in audit.warnings[0]
    assert bmem.audit(*distracted(3000, posters=2)).minimal()


def test_an_audit_that_runs_out_of_room_gives_no_surplus(monkeypatch):
    monkeypatch.setattr("bmem.exact.deadline.SMALL_MATRIX", 1)
    monkeypatch.setattr("bmem.exact.deadline.LARGEST_MATRIX", 1)
    task = bmem.tasks.three_histories()
    audit = bmem.audit(task, task.hidden["cue"])
    assert audit.steps[1].surplus is None and audit.status == "bounded"


@pytest.mark.parametrize(
    "rounded",
    [
        *(lambda w, d=d: w.round(d) for d in (2, 3, 4, 6)),
        lambda w: (100 * w).round(2),
        lambda w: w.astype(np.float32),
        lambda w: [float(f"{x / 1000:.4g}") for x in w],
    ],
)
def test_laws_that_differ_by_less_than_the_weights_rounding_are_refused(rounded):
    rows = [[(cue, "wait"), ("go", side)] for cue in "ab" for side in "lr"]
    weights = (
        np.outer([0.3, 0.7], [1 / 3, 2 / 3]).ravel()
        if rounded(np.ones(1))[0] != 1e-3
        else np.outer([3, 7], [1 / 7, 6 / 7]).ravel()
    )
    assert certify(Episodes.from_rows(rows, weights)).total.upper == 0
    try:
        assert certify(Episodes.from_rows(rows, rounded(weights))).total.upper == 0
    except bmem.InputError as error:
        assert "less than the rounding" in str(error)


@pytest.mark.parametrize(
    "weights", [[0.1, 0.2, 0.3, 0.4], [0.255, 0.245, 0.245, 0.255], [100, 200, 233, 467]]
)
def test_short_weights_that_plainly_differ_are_taken_at_their_word(weights):
    rows = [[(cue, "wait"), ("go", side)] for cue in "ab" for side in "lr"]
    assert certify(Episodes.from_rows(rows, weights)).total.upper > 0.8


def test_a_recording_breaks_a2_only_by_more_than_chance():
    fair, informed = (
        certify(task.sample(2000, 0)) for task in (bmem.tasks.gap(), bmem.tasks.reveal(lost=0.5))
    )
    assert False not in fair.column("a2").tolist() and informed.steps[-1].a2 is False
