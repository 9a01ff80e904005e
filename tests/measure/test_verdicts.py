"""`sufficient` means that the expert's decisions can be made."""

import itertools

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from trees import seeds

import bmem
from bmem import Episodes


def cued(cues):
    return Episodes.from_rows([[(cue, "wait"), ("go", cue)] for cue in range(cues)], np.ones(cues))


def test_many_bits_are_no_excuse_for_losing_one():
    audit = bmem.audit(cued(128), [[c // 2 if c < 88 else c] * 2 for c in range(128)])
    assert audit.strict_gate() and not audit.sufficient and not audit.minimal()
    assert (audit.best_success, audit.steps[1].best_success, audit.steps[1].lost) == (
        84 / 128,
        84 / 128,
        88 / 128,
    )
    assert "Not sufficient" in audit.table() and "0.656" in audit.table()


def test_small_losses_at_many_decisions_add_up():
    task = Episodes.from_rows([[(cue, "wait"), *[("go", cue)] * 10] for cue in range(64)], np.ones(64))
    audit = bmem.audit(task, [[c - (c == 2 * t + 1) for t in range(11)] for c in range(64)])
    assert audit.column("lost").max() < 0.05 and audit.best_success == 54 / 64 and not audit.sufficient


@pytest.mark.parametrize(
    "code", [lambda: torch.tensor(0), lambda: (torch.tensor(0), np.zeros(2)), lambda: torch.zeros(3)]
)
def test_a_constant_code_is_constant_whatever_holds_it(code):
    audit = bmem.audit(cued(4), [[code(), code()] for _ in range(4)])
    assert not audit.sufficient and audit.steps[1].rate == 0


def test_a_code_may_be_a_vector():
    assert bmem.audit(cued(4), torch.eye(4)[:, None].repeat(1, 2, 1)).minimal()


@pytest.mark.parametrize("blank", [-1, -1.0, (np.nan, np.nan), torch.tensor(np.nan), np.array([0, np.nan])])
def test_a_mark_of_the_end_is_no_code(blank, tmp_path):
    with pytest.raises(bmem.InputError, match="episode 2 has no code at step 2"):
        bmem.audit(cued(2), [[0, 0], [1, blank]])
    log = [
        {"obs": [0, 2], "actions": [0, n], "code": [blank if n else np.ones_like(blank)] * 2} for n in (0, 1)
    ]
    with pytest.raises(bmem.InputError, match="episode 2 has no code at step 1"):
        bmem.audit(bmem.read_episodes(log))


@settings(max_examples=40)
@given(seeds)
def test_the_best_success_is_that_of_the_best_of_all_policies(seed):
    random = np.random.default_rng(seed)
    actions, codes, weights = (
        random.integers(2, size=(6, 3)),
        random.integers(2, size=(6, 4)),
        random.integers(1, 9, 6),
    )
    task = Episodes.from_rows(
        [[(n, "wait"), *(("go", a) for a in row)] for n, row in enumerate(actions)], weights
    )
    policies = np.reshape(list(itertools.product((0, 1), repeat=6)), (-1, 3, 2))
    best = max(weights @ (policy[range(3), codes[:, 1:]] == actions).all(axis=1) for policy in policies)
    assert bmem.audit(task, codes).best_success == pytest.approx(best / weights.sum())
