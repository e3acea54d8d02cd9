"""Fusing readers' levels into one. Each function takes readers by studies, negative where a reader has no opinion."""

import warnings
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from evaluation.votes import ABSENT, LEVELS, PRESENT, UNCERTAIN, Votes, one_hot

Array = NDArray[np.float64]
SMOOTHING = 0.01
MOST_ITERATIONS = 300
FOLDS = 5


def fuse_or(readers: Votes) -> Votes:
    return readers.max(axis=0)


def fuse_and(readers: Votes) -> Votes:
    return np.where(readers < ABSENT, PRESENT, readers).min(axis=0)


def majority(readers: Votes) -> Votes:
    """Uncertain where neither present nor absent has more than half of the votes."""
    counts = one_hot(readers).sum(axis=0)
    wins = 2 * counts > counts.sum(axis=1, keepdims=True)
    return np.select([wins[:, PRESENT], wins[:, ABSENT]], [PRESENT, ABSENT], UNCERTAIN).astype(np.int8)


def dawid_skene(readers: Votes) -> Votes:
    """Each reader has a confusion matrix of their own."""
    return _likeliest_truth(readers, lambda counts: _normalised(counts + SMOOTHING))


def mace(readers: Votes) -> Votes:
    """Each reader either knows the truth or guesses, with a competence and a habit of guessing of their own.

    The truth's prevalence is estimated, where MACE as published takes it to be uniform: most findings are rare.
    """
    competence = np.full((len(readers), 1, 1), 0.5)
    habit = np.full((len(readers), 1, LEVELS), 1 / LEVELS)

    def confusion() -> Array:
        return competence * np.eye(LEVELS) + (1 - competence) * habit

    def refit(counts: Array) -> Array:
        guesses = (counts * (1 - competence) * habit / confusion()).sum(axis=1, keepdims=True) + SMOOTHING
        answers = counts.sum(axis=(1, 2), keepdims=True) + 2 * LEVELS * SMOOTHING
        competence[:] = 1 - guesses.sum(axis=2, keepdims=True) / answers
        habit[:] = _normalised(guesses)
        return confusion()

    return _likeliest_truth(readers, refit)


def neural(readers: Votes, adjudicated: Votes, patients: NDArray[np.int64]) -> Votes:
    """A small network fitted to the adjudicated studies. No study is fused by a network that saw its patient."""
    known = adjudicated >= ABSENT
    teachers = np.random.default_rng(0).permutation(np.unique(patients[known]))
    held_out = [np.isin(patients, fold) for fold in np.array_split(teachers, FOLDS)]
    fused = np.empty_like(adjudicated)
    for targets in (*held_out, ~np.isin(patients, teachers)):
        if targets.any():
            examples = known & ~targets
            fused[targets] = _network_labels(readers[:, examples], adjudicated[examples], readers[:, targets])
    return fused


def _network_labels(examples: Votes, answers: Votes, questions: Votes) -> Votes:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPClassifier

    def features(readers: Votes) -> Array:
        return np.hstack(list(one_hot(readers))).astype(float)

    if len(np.unique(answers)) == 1:
        return np.full(questions.shape[1], answers[0])
    patterns, repeats = np.unique(np.vstack([examples, answers]), axis=1, return_counts=True)
    network = MLPClassifier((8,), activation="tanh", solver="lbfgs", alpha=0.5, max_iter=60, random_state=0)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        network.fit(features(patterns[:-1]), patterns[-1], sample_weight=repeats)
    return network.predict(features(questions))


def _likeliest_truth(readers: Votes, refit: Callable[[Array], Array]) -> Votes:
    """EM from the shares of the votes. `refit` turns readers × truth × answer counts into confusion matrices."""
    patterns, pattern_of, repeats = np.unique(readers, axis=1, return_inverse=True, return_counts=True)
    answers = one_hot(patterns).astype(float)
    belief = _normalised(answers.sum(axis=0))
    for _ in range(MOST_ITERATIONS):
        expected = belief * repeats[:, np.newaxis]
        confusion = refit(np.einsum("st,rsa->rta", expected, answers))
        evidence = np.einsum("rsa,rta->st", answers, np.log(confusion))
        prevalence = expected.sum(axis=0)
        belief, before = _normalised(prevalence * np.exp(evidence - evidence.max(axis=1, keepdims=True))), belief
        if np.allclose(belief, before, atol=1e-6):
            break
    return belief.argmax(axis=1).astype(np.int8)[pattern_of]


def _normalised(weights: Array) -> Array:
    return weights / weights.sum(axis=-1, keepdims=True)
