"""From links to the classes that a round learns: one for each cohort, marked or not."""

from dataclasses import dataclass

import numpy as np

from idml_widget.cohorts.learning.arrays import Flags, Floats, Ints, at_most
from idml_widget.cohorts.learning.basis import Patients
from idml_widget.cohorts.learning.blocks import Blocks
from idml_widget.cohorts.learning.kmeans import kmeans, means, nearest, squared_distances
from idml_widget.cohorts.learning.leftovers import leftovers
from idml_widget.cohorts.learning.links import Links
from idml_widget.cohorts.learning.regression import is_lassoed

STAND_INS = 50  # unmarked patients drawn as examples of the class they are guessed to be in


@dataclass(frozen=True, eq=False)
class Classes:
    branch: Ints  # [classes] shared by those that split one cluster between them
    of_patient: Ints  # [patients] the class of each linked patient and stand-in, else -1

    @property
    def count(self) -> int:
        return len(self.branch)

    def examples(self, most: int, rng: np.random.Generator) -> Ints:
        """At most so many patients to learn from. Only the largest classes are thinned."""
        members = [np.flatnonzero(self.of_patient == label) for label in range(self.count)]
        sizes = np.sort([len(rows) for rows in members])
        shares = (most - np.cumsum(sizes) + sizes) // np.arange(self.count, 0, -1)
        limit = max(int(shares.max()), 1)
        return np.sort(np.concatenate([at_most(rows, limit, rng) for rows in members]))


def count_classes(context: Floats, natural: Ints, links: Links) -> int:
    """How many cohorts the links and the clusters they leave untouched call for."""
    marked = _marked_classes(context, natural, links, None)
    return int(marked.max() + 1 + _foreign(context, natural, marked).sum())


def find_classes(
    patients: Patients,
    view: Ints,
    natural: Ints,
    links: Links,
    n_cohorts: int | None,
    rng: np.random.Generator,
) -> Classes:
    """`natural` holds the clusters before any feedback. There must be some links."""
    context = patients.context
    label = _marked_classes(context, natural, links, n_cohorts)
    n_marked = int(label.max()) + 1
    untouched = _untouched(natural, label)
    if n_cohorts != n_marked + untouched.sum():
        untouched = _foreign(context, natural, label)
    n_free = int(untouched.sum()) if n_cohorts is None else n_cohorts - n_marked
    unlinked = np.flatnonzero(label < 0)
    spans = _spans(natural, label)
    left = np.zeros(len(label), dtype=bool)
    if n_cohorts != n_marked and spans.sum(axis=1).max() > 1:  # else the clusters say it all
        examples = Classes(np.arange(n_marked), label).examples(200, np.random.default_rng(0))
        # Lassos differ from a random sample just by being narrow. Few span four clusters.
        if spans.sum(axis=1).min() >= 4 or not is_lassoed(patients, examples, label[examples]):
            near = np.isin(natural, np.nonzero(spans)[1])
            left = leftovers(patients, view, examples, label, near)

    guess = np.full(len(unlinked), -1)
    if left.any():
        found = natural[left]
        if n_cohorts is not None:
            found = nearest(context[left], kmeans(context[left], min(n_free, left.sum()), rng))
        guess[left[unlinked]] = n_marked + found
    elif n_free == untouched.sum():
        guess = _guess_by_cluster(spans, untouched)[natural[unlinked]]
    elif n_free and len(unlinked):
        guess = _guess_by_kmeans(context, natural, label, spans, min(n_free, len(unlinked)), rng)

    free = np.unique(guess[guess >= n_marked])
    for owner, guessed in enumerate(np.r_[np.arange(n_marked), free]):
        label[at_most(unlinked[guess == guessed], STAND_INS, rng)] = owner
    branch = _branches(spans)
    branch = np.r_[branch, branch.max() + 1 + np.arange(len(free))]
    return Classes(branch if branch.any() else np.arange(len(branch)), label)


def _guess_by_cluster(spans: Flags, untouched: Flags) -> Ints:
    """Each cluster's class, or -1. An untouched cluster is a new class.

    A lasso is a small patch, so where it has a cluster to itself, it stands for all of that.
    """
    guess = np.where(untouched, len(spans) + np.cumsum(untouched) - 1, -1)
    alone = spans & (spans.sum(axis=0) == 1) & (spans.sum(axis=1, keepdims=True) == 1)
    return np.where(alone.any(axis=0), alone.argmax(axis=0), guess)


def _guess_by_kmeans(
    context: Floats, natural: Ints, label: Ints, spans: Flags, n_free: int, rng: np.random.Generator
) -> Ints:
    """Each unlinked patient's class, or -1, with `n_free` new classes away from the marked ones."""
    if _cut_across(spans):
        # The analyst is after something other than the clusters, so project those out.
        middles = means(context, natural, context[: spans.shape[1]]) - context.mean(axis=0)
        axes = np.linalg.svd(middles, full_matrices=False)[2][:-1]
        context = context - context @ axes.T @ axes
        anchored = [label == owner for owner in range(len(spans))]
        owners = np.full(len(spans), -1)
    else:
        # An anchor in each cluster that a class spans, so no free centre can take half of it.
        owners, homes = np.nonzero(spans)
        anchored = [(label == c) & (natural == home) for c, home in zip(owners, homes, strict=True)]
        owners = np.where(spans.sum(axis=0)[homes] == 1, owners, -1)
    points = context[label < 0]
    centres = kmeans(points, n_free, rng, [context[members].mean(axis=0) for members in anchored])
    return np.r_[owners, len(spans) + np.arange(n_free)][nearest(points, centres)]


def _cut_across(spans: Flags) -> bool:
    """Whether most clusters are shared by classes that are not confined to one."""
    return bool((spans[spans.sum(axis=1) > 1].sum(axis=0) > 1).mean() >= 0.5)


def _branches(spans: Flags) -> Ints:
    """Classes share a branch if they, and no others, are confined to the same cluster."""
    confined = spans.sum(axis=1) == 1
    home = spans.argmax(axis=1)
    private = confined & ~spans[~confined].any(axis=0)[home]
    return np.unique(np.where(private, home, -1 - np.arange(len(spans))), return_inverse=True)[1]


def _marked_classes(context: Floats, natural: Ints, links: Links, n_cohorts: int | None) -> Ints:
    """Each linked patient's class, else -1.

    Blocks that sit in the same cluster share a class unless a cannot-link parts them. The rest stay
    apart as far as `n_cohorts` allows.
    """
    blocks = Blocks.of(links, natural)
    rivals = np.zeros((len(blocks.rows), len(blocks.rows)), dtype=bool)
    rivals[tuple(blocks.apart.T)] = rivals[tuple(blocks.apart.T[::-1])] = True
    of_block = np.full(len(blocks.rows), -1)
    homes: list[int] = []  # for each class, the cluster that holds most of it, or -1
    for block, rows in enumerate(blocks.rows):
        counts = np.bincount(natural[rows])
        home = int(counts.argmax()) if counts.max() >= 0.7 * len(rows) else -1
        barred = of_block[rivals[block]]
        open_ = [c for c, other in enumerate(homes) if other == home >= 0 and c not in barred]
        of_block[block] = open_[0] if open_ else len(homes)
        homes += [] if open_ else [home]
    if n_cohorts is not None and len(homes) > n_cohorts:
        middles = np.array([context[rows].mean(axis=0) for rows in blocks.rows])
        centres = kmeans(middles, n_cohorts, np.random.default_rng(0))
        of_block = blocks.place_or_refuse(squared_distances(middles, centres))
        of_block = np.unique(of_block, return_inverse=True)[1]
    label = np.full(len(natural), -1)
    for rows, owner in zip(blocks.rows, of_block, strict=True):
        label[rows] = owner
    return label


def _overlap(natural: Ints, label: Ints) -> Floats:
    counts = np.zeros((label.max() + 1, natural.max() + 1))
    np.add.at(counts, (label[label >= 0], natural[label >= 0]), 1)
    return counts


def _spans(natural: Ints, label: Ints) -> Flags:
    """[classes, clusters]: where a class has too many members for them to be strays."""
    counts = _overlap(natural, label)
    density = counts / np.maximum(np.bincount(natural), 1)
    return (counts >= 0.35 * counts.sum(axis=1, keepdims=True)) | (
        density >= 0.5 * density.max(axis=1, keepdims=True)
    )


def _untouched(natural: Ints, label: Ints) -> Flags:
    """The clusters that the feedback says next to nothing about."""
    sizes = np.bincount(natural)
    counts = _overlap(natural, label).sum(axis=0)
    spans = _spans(natural, label)
    spanned = spans.any(axis=0)
    expected = sizes * counts[spanned].sum() / sizes[spanned].sum()
    # Feedback scattered over many clusters misses some by chance.
    luck = 2.5 * np.sqrt(expected) if spans.sum(axis=1).max() > 2 else 0
    return ~spanned & (counts < np.minimum(expected / 2, expected - luck))


def _foreign(context: Floats, natural: Ints, label: Ints) -> Flags:
    """The untouched clusters that resemble no class, and so are cohorts of their own."""
    untouched, spans = _untouched(natural, label), _spans(natural, label)
    if not _branches(spans).any():
        return untouched  # feedback about one cohort says nothing of the others
    core = np.where(spans[label, natural], label, -1)  # strays would make any cluster seem alike
    directions = []
    for owner, count in ((core, len(spans)), (natural, len(untouched))):
        middles = means(context[owner >= 0], owner[owner >= 0], context[:count]) - context.mean(0)
        directions.append(middles / np.maximum(np.linalg.norm(middles, axis=1)[:, None], 1e-6))
    # The more of the map is marked, the likelier that the classes are meant to cover all of it.
    bar = max(0.0, 0.3 * (2 * untouched[natural].mean() - 1))
    return untouched & ((directions[0] @ directions[1].T).max(axis=0) <= bar)
