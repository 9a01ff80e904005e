import itertools
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from trees import (
    EXPECTED,
    GREEDY_FAILS,
    brute_force,
    case,
    cells_of,
    graph_table,
    histories_at,
    partitions,
    random_graph,
    random_tree,
    seeds,
)

import bmem
from bmem import Episodes, certify, tasks
from bmem.arrays import bits
from bmem.exact import compatibility, lookahead
from bmem.exact.plain import PlainModel


@pytest.mark.parametrize("name", EXPECTED)
def test_known_tables_come_out_exact(name):
    certificate, expected = certify(case(name), time_limit=60), EXPECTED[name]
    assert certificate.status == "exact"
    for step, known in zip(certificate.steps, expected["steps"], strict=True):
        found = {key: getattr(step, "lower" if key == "minimum" else key) for key in known}
        assert found == approx(known, abs=1e-8)
    if expected["total"] is not None:
        assert certificate.total == approx((expected["total"],) * 2, abs=1e-8)
        separately = sum(step["alive"] * step["minimum"] for step in expected["steps"])
        assert certificate.simultaneous == (expected["total"] < separately + 1e-7)


@pytest.mark.parametrize("width", range(1, 14, 2))
def test_corridors_come_out_exact(width):
    certificate = certify(tasks.corridor(drifts=width))
    assert (certificate.status, certificate.simultaneous) == ("exact", True)
    assert certificate.column("lower").tolist() == [0, 0, 1] + [2] * 6 + [1] * 7
    assert all(certificate.column("transitive")) == (width == 1)


@settings(max_examples=50)
@given(seeds)
def test_relations_follow_their_definitions(seed):
    episodes = random_tree(seed, cues=7, steps=6, widest=24)
    certificate, model = certify(episodes, time_limit=0), PlainModel(episodes)
    for t, step in enumerate(certificate.steps, 1):
        rows, histories = histories_at(episodes, t)
        assert certificate.compatible(t, rows).tolist() == [
            [model.compatible(h, g) for g in histories] for h in histories
        ]
        for kind, related, rate in (
            ("quotient", model.same_quotient, step.instantaneous),
            ("strong", model.congruent, step.strong),
            ("history", tuple.__eq__, step.history),
            ("class", model.compatible, step.lower),
        ):
            if (classes := model.classes(t, related)) is not None:
                assert cells_of(certificate.labels(kind)[rows, t - 1], histories) == classes
                assert rate == approx(model.rate(classes), abs=1e-9)
        assert step.transitive == (model.staircase()[t - 1] is not None)
        alike = [pair for pair in itertools.combinations(histories, 2) if model.same_quotient(*pair)]
        assert step.a4 == all(model.continuations[h] == model.continuations[g] for h, g in alike)
        laws = [
            [model.played[h].get(a, 0) / model.mass[h] for a in episodes.action_symbols] for h in histories
        ]
        assert certificate.action_laws(t)[rows] == approx(np.array(laws))


@settings(max_examples=40)
@given(seeds, st.integers(0, 5))
def test_lookahead_follows_its_definition(seed, depth):
    episodes = random_tree(seed)
    model = PlainModel(episodes)

    def related(h, g):
        return model.compatible(h, g, depth)

    for step in lookahead(episodes, depth):
        least = min(
            model.rate(set(map(frozenset, cells))) for cells in partitions(model.steps[step.t - 1], related)
        )
        assert (step.lower, step.upper) == approx((least, least), abs=1e-9)
        assert step.transitive == (model.classes(step.t, related) is not None)
        rows, histories = histories_at(episodes, step.t)
        assert all(
            related(h, g) for cell in cells_of(step.labels[rows], histories) for h in cell for g in cell
        )


@settings(max_examples=80)
@given(seeds)
def test_minima_and_total_match_every_controller(seed):
    episodes = random_tree(seed)
    minima, total = brute_force(PlainModel(episodes))
    certificate = certify(episodes, time_limit=60)
    assert certificate.status == "exact"
    assert certificate.column("lower") == approx(minima, abs=1e-9)
    assert certificate.total.lower == approx(total, abs=1e-9)
    assert certificate.simultaneous == (total < certificate.column("alive") @ minima + 1e-9)


@settings(max_examples=60)
@given(seeds, st.integers(4, 9), st.sampled_from([0.15, 0.3, 0.5, 0.7]))
def test_a_step_minimum_is_the_best_colouring_of_any_graph(seed, size, density):
    conflicts, weights = random_graph(seed, size, density)
    masses = np.array(weights) / sum(weights)
    proper = partitions(list(range(size)), lambda a, b: (a, b) not in conflicts)
    least = min(bits(np.array([masses[cell].sum() for cell in cells])) for cells in proper)
    step = certify(graph_table(conflicts, weights), time_limit=60).steps[1]
    assert (step.lower, step.upper, step.achieved) == approx((least,) * 3, abs=1e-9)


@pytest.mark.parametrize("seed", GREEDY_FAILS)
def test_the_search_finds_totals_that_the_greedy_pass_misses(seed):
    episodes = random_tree(seed, cues=5)
    _, total = brute_force(PlainModel(episodes))
    assert certify(episodes, time_limit=60).total == approx((total, total), abs=1e-9)
    assert certify(episodes, time_limit=0).total.upper > total + 1e-9


def test_masses_that_nearly_tie_are_not_confused():
    for weights in [(1, 1, 1 + 2e-8), (1 + 2e-8, 1, 1)]:
        least = bits(np.array([1, 2 + 2e-8]) / (3 + 2e-8))
        assert certify(tasks.three_histories(*weights)).steps[1].lower == approx(least, abs=1e-11)


def assert_contains(rough, minima, total):
    assert (rough.column("lower") <= minima + 1e-9).all() and (minima <= rough.column("upper") + 1e-9).all()
    assert (rough.column("upper") <= rough.column("achieved")).all()
    assert rough.total.lower - 1e-9 <= total <= rough.total.upper + 1e-9
    assert rough.simultaneous in (None, total < rough.column("alive") @ minima + 1e-9)


@settings(max_examples=30)
@given(seeds, st.sampled_from([0, 1e-4, 1e-3, 3e-3]))
def test_bounds_under_a_tiny_time_limit_contain_the_truth(seed, limit):
    episodes = random_tree(seed)
    assert_contains(certify(episodes, time_limit=limit), *brute_force(PlainModel(episodes)))


@pytest.mark.parametrize("name", ["random-medium", "split-twins"])
def test_bounds_hold_wherever_the_search_is_cut_off(name, monkeypatch):
    truth = certify(case(name), time_limit=60)
    statuses = set()
    for limit in (0, 10, 30, 100, 200, 300, 500, 1000, 10**6):
        # A clock that ticks once per reading cuts the search at the same place on every machine.
        monkeypatch.setattr("bmem.exact.deadline.monotonic", itertools.count().__next__)
        rough = certify(truth.episodes, time_limit=limit)
        assert_contains(rough, truth.column("lower"), truth.total.lower)
        statuses.add(rough.status)
    assert statuses == {"bounded", "exact"}


@settings(max_examples=30)
@given(seeds)
def test_bounds_hold_when_there_is_no_room_for_a_matrix(seed):
    episodes = random_tree(seed, cues=6, widest=10)
    truth = certify(episodes, time_limit=60)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("bmem.exact.deadline.SMALL_MATRIX", 3)
        patch.setattr("bmem.exact.deadline.LARGEST_MATRIX", 3)
        rough = certify(episodes)
    assert_contains(rough, truth.column("lower"), truth.total.lower)
    assert all(a.transitive in (None, b.transitive) for a, b in zip(rough.steps, truth.steps, strict=True))


@settings(max_examples=25)
@given(seeds)
def test_nothing_depends_on_order_scale_or_impossible_episodes(seed):
    episodes = random_tree(seed, cues=5, widest=9)
    order = np.random.default_rng(seed).permutation(len(episodes))
    rows = [[("never", "seen")] * 9, *map(episodes.row, order)]
    first, second = certify(episodes), certify(Episodes.from_rows(rows, [0, *episodes.weights[order] * 0.1]))
    for name in ("histories", "lower", "strong", "transitive"):
        assert first.column(name) == approx(second.column(name), abs=1e-9)
    assert first.total == approx(second.total, abs=1e-9)


def two_laws(first, second):
    rows = [[(cue, "wait"), ("blank", action)] for cue in "ab" for action in ("left", "right")]
    return certify(Episodes.from_rows(rows, [first, 1 - first, second, 1 - second]))


@pytest.mark.parametrize("p", [0.3, 0.1234567895, 0.5, 0.9999995])
def test_laws_are_equal_despite_rounding(p):
    certificate = two_laws(np.nextafter(p, 0), np.nextafter(p, 1))
    assert certificate.steps[1].lower == 0 and not certificate.warnings


def test_laws_that_nearly_agree_are_distinct_and_flagged():
    certificate = two_laws(0.333333, 1 / 3)
    assert certificate.steps[1].lower == 1
    assert "nearly agree" in certificate.warnings[0]


def test_symbols_that_look_alike_are_distinct_and_flagged():
    certificate = certify(Episodes.from_rows([[("a", "wait"), ("Go", "1")], [("b", "wait"), ("go", "1.0")]]))
    assert certificate.total.upper == 0
    assert "'Go' and 'go'" in certificate.warnings[0] and "'1' and '1.0'" in certificate.warnings[1]


def test_extreme_weights_neither_overflow_nor_vanish():
    rows = [[(cue, "wait"), ("blank", cue)] for cue in "ab"]
    assert certify(Episodes.from_rows(rows, [1e308, 1e308])).steps[1].lower == 1
    rare = certify(Episodes.from_rows([*rows, [("c", "wait")]], [1e-200, 1e-200, 1])).steps[1]
    assert (rare.lower, rare.alive) == (1, approx(2e-200))


def test_a2_is_checked_only_where_hidden_values_are_known():
    episodes = tasks.reveal(lost=0.3)
    certificate = certify(episodes)
    assert certificate.column("a2").tolist() == [True, True, True, False]
    assert "(A2) fails at step 4" in certificate.warnings[0] and "observational" in certificate.table()
    assert all(certify(tasks.reveal(p_correct=0.7)).column("a2"))
    assert set(certify(replace(episodes, hidden={})).column("a2")) == {None}


def test_many_classes_need_no_matrix(monkeypatch):
    monkeypatch.setattr(compatibility, "_matrix", None)
    certificate = certify(tasks.gap(modes=4096, textures=1, classes1=64, classes2=64, rereveal=True))
    assert certificate.column("lower")[-6:].tolist() == [6, 6, 0, 0, 0, 6]


@pytest.mark.parametrize("limit", [-1, float("nan"), "soon"])
def test_a_bad_time_limit_is_refused(limit):
    with pytest.raises(bmem.InputError, match="time limit"):
        certify(tasks.gap(), time_limit=limit)


def test_a_task_in_place_of_its_episodes_is_refused():
    with pytest.raises(bmem.InputError, match="expected Episodes"):
        certify("table.csv")
