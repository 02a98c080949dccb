"""Inferred labels are never clearly worse than the majority. All crowds here are simulated."""

import numpy as np
import pytest

from margrave import SVC, tune
from margrave._crowd import infer

NONE = -1


class Crowd:
    """Draws true classes, and the votes of annotators of several kinds."""

    def __init__(self, seed, rows=(300, 600), classes=(2, 3, 5), skews=(1, 3, 9)):
        self.random = np.random.default_rng(seed)
        self.rows, self.classes, skew = map(self.random.choice, (rows, classes, skews))
        sizes = float(skew) ** -np.linspace(0, 1, self.classes)
        self.truth = self.random.choice(self.classes, self.rows, p=sizes / sizes.sum())

    def happens(self, chance):
        return self.random.random(self.rows) < chance

    def workers(self, count, least=0.5, most=0.95):
        """Each knows the class with some chance, and else guesses."""
        guesses = self.random.integers(self.classes, size=(count, self.rows))
        knows = [self.happens(self.random.uniform(least, most)) for _ in range(count)]
        return list(np.where(knows, self.truth, guesses))

    def leaning(self, count):
        favourites = self.random.integers(self.classes, size=count)
        pairs = zip(favourites, self.workers(count), strict=True)
        return [np.where(self.happens(0.6), favourite, own) for favourite, own in pairs]

    def rule(self, vote, hits, misses):
        return np.where(self.happens(np.where(self.truth == vote, hits, misses)), vote, NONE)

    def rules(self, most, hits, misses):
        counts, draw = self.random.integers(1, most + 1, self.classes), self.random.uniform
        votes = np.repeat(np.arange(self.classes), counts)
        return [self.rule(vote, draw(*hits), draw(*misses)) for vote in votes]

    def only(self, count, columns):
        """Leaves so many votes on each row."""
        draws = self.random.random((len(columns), self.rows))
        return list(np.where(draws.argsort(axis=0) < count, columns, NONE))

    def by_class(self, columns):
        rates = self.random.uniform(0.05, 1, (len(columns), self.classes))
        return list(np.where([self.happens(own[self.truth]) for own in rates], columns, NONE))


KINDS = {
    "one-sided": ({}, lambda c: c.rules(4, (0.1, 0.8), (0, 0.1))),
    "one-sided and sparse": ({}, lambda c: c.rules(10, (0.02, 0.15), (0, 0.01))),
    "one-sided and exclusive": ({}, lambda c: c.only(3, c.rules(4, (0.5, 0.9), (0, 0.1)))),
    "rules and workers": ({}, lambda c: c.rules(2, (0.2, 0.9), (0, 0.1)) + c.workers(2)),
    "abstaining by class": ({}, lambda c: c.by_class(c.workers(6))),
    "repeated under other names": ({}, lambda c: c.workers(4) + 3 * c.workers(1, 0, 0.3)),
    "adversarial": ({}, lambda c: c.workers(5) + [(w + 1) % c.classes for w in c.workers(2)]),
    "spammers": ({}, lambda c: c.only(3, c.workers(5) + [0 * c.truth] * 2 + c.workers(2, 0, 0))),
    "leaning": ({}, lambda c: c.only(3, c.workers(4) + c.leaning(4) + c.workers(4, 0, 0.2))),
    "one vote a row": ({}, lambda c: c.only(1, [*c.workers(4), 0 * c.truth])),
    "few votes a worker": ({}, lambda c: c.only(3, c.workers(60, 0))),
    "tiny": ({"rows": (8, 20, 50)}, lambda c: c.workers(3, 0.1) + c.rules(2, (0.2, 0.9), (0, 0.1))),
    "imbalanced": ({"skews": (20, 50)}, lambda c: c.only(3, c.workers(5, 0.1))),
    "many classes": ({"classes": (10, 26)}, lambda c: c.only(3, c.workers(8, 0.1))),
}


def gain(kind, seed):
    """In points over the majority. A tie is right by its share."""
    options, voting = KINDS[kind]
    crowd = Crowd(seed, **options)
    votes = np.transpose(voting(crowd))
    found = infer(crowd.rows, None, votes, None, abstain=NONE)
    counts = (votes[:, :, None] == found.classes).sum(axis=1)

    def accuracy(merits):
        is_best = merits >= merits.max(axis=1, keepdims=True) - 1e-9
        is_right = is_best & (crowd.truth[:, None] == found.classes)
        return 100 * np.mean((is_right.sum(axis=1) / is_best.sum(axis=1))[found.has_vote])

    return accuracy(found.shares) - accuracy(counts)


@pytest.mark.parametrize("kind", KINDS)
def test_inferred_labels_are_never_two_points_below_the_majority(kind):
    gains = [gain(kind, seed) for seed in range(8)]
    assert min(gains) >= -2
    if kind in ("adversarial", "spammers", "leaning", "imbalanced", "many classes"):
        assert np.mean(gains) > 1.5


def test_rules_that_vote_for_their_class_or_abstain():
    crowd = Crowd(0, rows=[600], classes=[2], skews=[1])
    votes = np.transpose([crowd.rule(vote, 0.6, 0.03) for vote in [0, 1] * 3])
    X = 3 * crowd.truth[:, None] + crowd.random.normal(size=(600, 2))
    with pytest.warns(UserWarning, match="left out for having no vote"):
        review = tune(X, votes=votes, abstain=NONE, C=1, gamma=0.3).review
    assert np.mean(review["label"] == crowd.truth[review["row"]]) > 0.95
    with pytest.warns(UserWarning, match="left out for having no vote"):
        assert SVC().fit(X, votes=votes, abstain=NONE).score(X, crowd.truth) > 0.95
