"""Can a hidden class be read from raw observations, or from the body's position? (The paper's section 3.)"""

from __future__ import annotations

import warnings
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from bmem.errors import InputError

FOLDS = 4


@dataclass(frozen=True)
class Leak:
    """Held-out `accuracy`, that of always guessing the commonest class, and the most that luck explains."""

    accuracy: float
    chance: float
    limit: float

    @property
    def found(self) -> bool:
        return self.accuracy > self.limit


@dataclass(frozen=True)
class Posture:
    """The largest `distance` between two classes' mean positions, and the least `p` of any axis."""

    distance: float
    p: float

    @property
    def found(self) -> bool:
        return self.distance > 0.005 and self.p < 1e-3


def observation_leak(observations: ArrayLike, classes: ArrayLike) -> Leak:
    """Predict each episode's class from its observations, with the best of a few small classifiers."""
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.feature_selection import SelectKBest
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import StratifiedKFold, cross_val_score
    from sklearn.neural_network import MLPClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from sklearn.tree import DecisionTreeClassifier

    values, labels = _checked(observations, classes)
    values = values.reshape(len(values), -1)
    values = values[:, np.ptp(values, axis=0) > 0].astype(np.float32)
    chance = float(np.bincount(labels).max() / len(labels))
    # The paper's limit: two binomial standard errors on a quarter of the episodes.
    limit = chance + 2 * (chance * (1 - chance) / (len(labels) / FOLDS)) ** 0.5
    if not values.size:
        return Leak(chance, chance, limit)
    # Most inputs are noise, so the linear model takes only the most telling ones, chosen within each fold.
    telling = SelectKBest(k=min(12, values.shape[1]))
    network = MLPClassifier(32, solver="lbfgs", max_iter=25, random_state=0)
    linear = make_pipeline(StandardScaler(), telling, LogisticRegression(max_iter=25))
    models = [linear, make_pipeline(StandardScaler(), network)]
    if labels.max() > 1:  # So few iterations cannot part many classes that lie close together.
        models.append(make_pipeline(StandardScaler(), telling, LinearDiscriminantAnalysis("lsqr", 0.001)))
    folds = StratifiedKFold(FOLDS, shuffle=True, random_state=0)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # Noise has no pattern to converge on.
        warnings.filterwarnings(
            "ignore", module="sklearn.feature_selection"
        )  # An input may tell all, or none.
        scores = [cross_val_score(model, values, labels, cv=folds) for model in models]
    # Noise drowns a class that is a table of some bits, unless the bits are looked at alone.
    if (binary := ((values == values.min(axis=0)) | (values == values.max(axis=0))).all(axis=0)).any():
        tree = DecisionTreeClassifier(random_state=0)
        scores.append(cross_val_score(tree, values[:, binary], labels, cv=folds))
    return Leak(float(np.mean(scores, axis=1).max()), chance, limit)


def body_memory(positions: ArrayLike, classes: ArrayLike) -> Posture:
    """Compare the classes' positions [episode, step, axis], in metres, averaged over the steps.

    The test is a one-way analysis of variance, which for two classes is the paper's t-test.
    """
    from scipy.stats import f as f_law

    values, labels = _checked(positions, classes)
    if values.ndim != 3:
        raise InputError(f"positions must have the shape [episode, step, axis], not {values.shape}")
    points, count = values.mean(axis=1), labels.max() + 1
    means = np.array([points[labels == label].mean(axis=0) for label in range(count)])
    between = ((means[labels] - points.mean(axis=0)) ** 2).sum(axis=0) / (count - 1)
    within = ((points - means[labels]) ** 2).sum(axis=0) / (len(points) - count)
    p = f_law.sf(between / within.clip(min=1e-18), count - 1, len(points) - count)  # An axis may be constant.
    return Posture(float(np.linalg.norm(means[:, None] - means, axis=-1).max()), float(p.min()))


def _checked(data: ArrayLike, classes: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    try:
        values, classes = np.asarray(data, float), np.asarray(classes)
    except (TypeError, ValueError) as error:
        raise InputError(f"a probe needs rectangular arrays of numbers: {error}") from error
    if classes.ndim != 1 or values.shape[:1] != classes.shape or not values.size:
        raise InputError(
            f"a probe needs one class per episode, not shapes {values.shape} and {classes.shape}"
        )
    if not (finite := np.isfinite(values).reshape(len(values), -1).all(axis=1)).all():
        raise InputError(f"episode {finite.argmin() + 1} has a value that is not finite")
    _, labels, counts = np.unique(classes, return_inverse=True, return_counts=True)
    if len(counts) < 2 or counts.min() < FOLDS:
        raise InputError(f"a probe needs at least two classes, each with at least {FOLDS} episodes")
    return values, labels
