"""Shuffling a forest's own training rows, each answered only by the members that did not see it."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from weald.estimators.bagged import Bagged, fingerprint
from weald.explanation.shuffling import Rows, Shuffler, of_encoded, of_table
from weald.methods.features.text import with_text_scores
from weald.methods.members import model_of
from weald.model.committee import Committee
from weald.model.scorers import TreeSum
from weald.model.tree import Tree
from weald.runtime.arrays import Floats, Matrix
from weald.runtime.threads import count_threads


def out_of_bag_shuffler(forest: Any, X: Any, y: Any, sample_weight: Any, n_jobs: int | None) -> Shuffler:
    """A row that was in every bag gets NaN."""
    if not isinstance(forest, Bagged):
        raise ValueError(f"{type(forest).__name__} has no bags. Pass held-out rows, without out_of_bag.")
    model = model_of(forest)
    X = model.schema.arrange(X)
    data = forest._prepare(X, y, sample_weight)
    if not hasattr(forest, "draws_"):
        raise ValueError("out_of_bag needs the rows that each member drew, which a converted model does not have.")
    if (data.n_given_rows, fingerprint(data)) != (forest.draws_["n_given_rows"], forest.draws_["fingerprint"]):
        raise ValueError(
            "out_of_bag needs the X, y and sample_weight that the model was fitted on, in the same order. "
            "For other rows, leave it out."
        )
    is_left_out = np.ascontiguousarray(forest.in_bag_counts_.T == 0)
    if not is_left_out[slice(None) if data.kept is None else data.kept].any():
        raise ValueError("No row was left out of a bag. Fit with bootstrap=True, or pass held-out rows.")
    n_threads = count_threads(forest.n_jobs if n_jobs is None else n_jobs)
    if isinstance(committee := model.scorer, Committee):
        return of_table(X, lambda table: _ask_members(committee, table, is_left_out, n_threads))
    features = model.schema.encode(X)
    if model.schema.derived:  # the model's own text scores have seen these rows' targets
        features[slice(None) if data.kept is None else data.kept] = with_text_scores(data, n_threads).X
    return of_encoded(model, features, _asker_of_trees(forest._trees, is_left_out, n_threads))


def _asker_of_trees(
    forest: TreeSum, is_left_out: NDArray[np.bool_], n_threads: int
) -> Callable[[Matrix, Rows], Floats]:
    values = sparse.vstack([_compressed(tree) for tree in forest.terms], format="csr")
    first_nodes = np.cumsum([0, *(len(tree.nodes) for tree in forest.terms[:-1])])
    prior_vote = forest.divisor - len(forest.trees)  # which the offset stands for

    def respond(X: Matrix, rows: Rows) -> Floats:
        is_asked = is_left_out[rows]
        nodes, counts = (forest.leaves(X, n_threads) + first_nodes)[is_asked], is_asked.sum(axis=1)
        shape = len(rows), values.shape[0]
        sums = (sparse.csr_array((np.ones(len(nodes)), nodes, np.r_[0, counts.cumsum()]), shape) @ values).toarray()
        return np.asarray((forest.offset + sums) / np.where(counts, counts + prior_vote, np.nan)[:, None])

    return respond


def _ask_members(committee: Committee, X: Any, is_left_out: NDArray[np.bool_], n_threads: int) -> Floats:
    sums = sum(is_asked[:, None] * committee.answer_of(m, X, n_threads) for m, is_asked in enumerate(is_left_out.T))
    counts = is_left_out.sum(axis=1, keepdims=True)
    return np.asarray(sums / np.where(counts, counts, np.nan))


def _compressed(tree: Tree) -> sparse.csr_array:
    values = tree.stored_values
    given = (values.entries, values.columns, values.starts) if tree.has_sparse_values else values
    return sparse.csr_array(given, values.shape)
