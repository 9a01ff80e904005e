"""Whether a draft or a policy gives the actions that it was trained on."""

from __future__ import annotations

import warnings

import numpy as np
import torch

from bmem.arrays import relabel
from bmem.learn.data import Corpus, Data, delayed
from bmem.learn.policy import Policy

MOST_MISSED = 0.02
"""The share of the episodes that may hold a miss."""
MOST_ERROR = 1.0
"""The squared error at which a real action is missed, in the actions' own variances."""


class NotFitted(UserWarning):
    """A learner does not reproduce its training data, or has no labels to trust."""


def histories(corpus: Corpus) -> np.ndarray:
    """Equal at visits [episode, step] that have the same past and the same observation."""
    seen = np.unique(corpus.observations.cpu().numpy(), axis=0, return_inverse=True)[1].ravel()
    ids, used = np.zeros(corpus.live.shape, int), 0
    for t, previous in enumerate(delayed(corpus.action_ids).T):
        inputs = seen[corpus.observation_ids[:, t]], corpus.actions.argmax(-1).cpu().numpy()[previous]
        ids[:, t] = used + relabel(ids[:, t - 1], *inputs)
        used = ids[:, t].max() + 1
    return ids


def misses(corpus: Corpus, errors: np.ndarray, cases: np.ndarray | None = None) -> np.ndarray:
    """Which visits [episode, step] are missed. `errors` are in nats, or squared for real actions.

    A discrete action is missed if it gets under half of its share among the visits of its case, so an expert
    who is seen to act at random need not be foretold. By default a case is a history.
    """
    live = corpus.live
    if not corpus.acting.symbols:
        return live & ~(errors <= MOST_ERROR)
    case = relabel((histories(corpus) if cases is None else cases)[live])
    pair = relabel(case, corpus.actions.argmax(-1).cpu().numpy()[corpus.action_ids[live]])
    masses = np.broadcast_to(corpus.data.probabilities[:, None], live.shape)[live]
    missed = np.zeros(live.shape, bool)
    shares = np.bincount(pair, masses)[pair] / np.bincount(case, masses)[case]
    missed[live] = ~(errors[live] <= np.log(2 / shares))
    return missed


def missed_share(data: Data, missed: np.ndarray) -> float:
    """The share of the episodes that hold a miss."""
    return float(data.probabilities @ missed.any(axis=1))


def check_fit(policy: Policy, data: Data, who: str, advice: str, cases: np.ndarray | None = None) -> None:
    """Warn if the policy, run on its own codes, misses actions of its training data."""
    corpus, acting = Corpus(data, *policy.spaces, torch.device("cpu")), policy.spaces[1]
    given, wanted = policy.follow(data).actions, corpus.actions.numpy()[corpus.action_ids]
    if acting.symbols:
        errors = -np.log((given * wanted).sum(-1).clip(1e-30))
    else:
        errors = np.square(acting.standardise(given) - wanted).sum(-1)
    missed = misses(corpus, errors, cases)
    if (share := missed_share(data, missed)) > MOST_MISSED:
        warnings.warn(
            f"{who} has not fitted its training data: it misses an action in {share:.0%} of the episodes, "
            f"most often at step {(data.probabilities @ missed).argmax() + 1}. {advice}",
            NotFitted,
            stacklevel=3,
        )
