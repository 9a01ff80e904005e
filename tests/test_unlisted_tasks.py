"""A task solved on its graph of hidden states, against the tree solver on its listed episodes."""

import numpy as np
import pytest
from hypothesis import given, settings
from trees import seeds

import bmem
from bmem.formats.certificate import digest
from bmem.tasks import Phase, Task, atlas
from bmem.tasks.unlisted import certify_chain
from bmem.tasks.walks import walk


def random_task(seed, fixed=False):
    """Noisy views of a hidden value that may move, and an expert who may know more than she has seen."""
    random = np.random.default_rng(seed)

    def law(values, keys):
        def one():
            return dict(zip(random.choice(values, 2, replace=False).tolist(), (0.25, 0.75), strict=True))

        table = {key: one() if random.random() < 0.3 else random.choice(values).item() for key in keys}
        return table

    phases = []
    for number in range(3):
        shows, plays, moves = (
            law([0, 1, 2], range(3)),
            law([0, 1], range(3)),
            law([0, 1, 2], np.ndindex(3, 2)),
        )
        lengths = [1, 2, range(1, 3), {0: 0.25, 1: 0.75}, lambda cue: cue % 2 + 1][
            random.integers(2 if fixed or not number else 5)
        ]
        phases.append(
            Phase(
                f"phase {number}",
                [lambda cue, k=shows: k[cue], lambda cue: cue, "blank"][random.integers(3)],
                [lambda cue, k=plays: k[cue], "wait", lambda i, t: (i + t) % 2][
                    random.integers(3) if number else 1
                ],
                lengths,
                [{}, {"cue": lambda cue, t, k=moves: k[cue, t % 2]}][random.integers(2)],
            )
        )
    return Task({"cue": {0: 0.5, 1: 0.3, 2: 0.2}, "unused": range(2)}, phases)


@settings(max_examples=60)
@given(seeds)
def test_the_graph_agrees_with_the_tree(seed):
    task = random_task(seed)
    graph, tree = (
        certify_chain(task.chain(), bmem.exact.deadline.Deadline.of(60)),
        bmem.certify(task.episodes(), 60),
    )
    for name in ("alive", "histories", "lower", "upper", "instantaneous", "strong", "carried"):
        assert graph.column(name) == pytest.approx(tree.column(name), abs=1e-9)
    for name in ("transitive", "a2", "a4"):
        assert graph.column(name).tolist() == tree.column(name).tolist()
    assert bmem.certify(task, 60).total == pytest.approx(tree.total)


@settings(max_examples=20)
@given(seeds)
def test_both_ways_of_listing_give_one_model(seed):
    task = random_task(seed, fixed=True)
    first, second = (
        bmem.exact.plain.PlainModel(listing).mass for listing in (task.episodes(), walk(task.chain(False)))
    )
    assert first == pytest.approx(second)


def test_a_sample_follows_the_tasks_law():
    task = atlas.distracted_maze(cues=2, wait={1: 0.2, 2: 0.8}, distractors=2)
    model, sample = (
        bmem.exact.plain.PlainModel(each).mass for each in (task.episodes(), task.sample(20_000, seed=1))
    )
    assert sample == pytest.approx(model, abs=0.015)
    assert (
        digest(task.sample(50, seed=1)) == digest(task.sample(50, seed=1)) != digest(task.sample(50, seed=2))
    )


def test_a_random_wait_among_distractors_has_one_rate_by_phase():
    result = bmem.certify(atlas.distracted_maze(cues=5, wait=range(1, 201)))
    assert result.status == "exact" and len(result.steps) == 202 and result.steps[100].histories is None
    assert result.to_json()["by_phase"] == pytest.approx({"sign": 0, "hall": np.log2(5), "turn": np.log2(5)})


@pytest.mark.parametrize(
    ("task", "peak"),
    [
        (atlas.repeat_first(4), 2),
        (atlas.repeat_previous(4, back=3), 6),
        (atlas.n_back(2, back=2), 2),
        (atlas.match_to_sample(4), 2),
        (atlas.parity(), 1),
        (atlas.counting(2), 1.5),
        (atlas.copying(4, length=3), 6),
    ],
)
def test_the_atlas_has_the_peaks_that_can_be_worked_out_by_hand(task, peak):
    assert bmem.certify(task).column("lower").max() == peak


@pytest.mark.parametrize(
    ("task", "cause"),
    [
        (lambda: Task({}, [Phase("p", "a", "b", range(2))]), "at least one step"),
        (lambda: Task({}, [Phase("p", "a", "b", [1, -1])]), "whole number"),
        (lambda: Task({}, [Phase("p", "a", "b", range(1, 10**12))]), "too long"),
        (lambda: Task({}, [Phase("p", "a", "b", {1: 0.5})]), "sum to 0.5"),
        (lambda: Task({}, [Phase("p", lambda action: action, "b")]), "before there is one"),
        (lambda: Task({"x": range(10**30)}, [Phase("p", "a", "b")]), "too many hidden states"),
        (lambda: Task({}, [Phase("p", lambda y: y, "b")]), "can read only"),
    ],
)
def test_a_bad_task_names_its_cause(task, cause):
    with pytest.raises(bmem.InputError, match=cause):
        bmem.certify(task())
