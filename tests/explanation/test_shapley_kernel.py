import signal
import zlib

import numpy as np
import pytest
from scipy import sparse

from tests.reference.shapley import tree_shapley_values
from weald import _kernel
from weald.model.scorers import TreeSum
from weald.model.tree import NODE, Tree

N_LEVELS = 200


def random_tree(rng, n_splits, n_features, width):
    """Feature 0 is a category. Paths repeat features, and children's weights do not add up to their parent's."""
    nodes, categories, leaves = np.zeros(2 * n_splits + 1, NODE), [], [0]
    nodes["feature"], nodes["weight"] = -1, rng.randint(1, 1000, len(nodes))
    for left in range(1, len(nodes), 2):
        node = nodes[leaves.pop(rng.randint(len(leaves)))]
        node["left"], node["feature"], node["missing_left"] = left, rng.randint(n_features), rng.randint(2)
        node["threshold"] = rng.randint(-2, 3)
        if node["feature"] == 0:
            levels = np.flatnonzero(rng.random(N_LEVELS) < rng.random())
            node["is_categorical"], node["threshold"] = True, len(categories)
            node["lists_missing_side"] = rng.randint(2)
            categories += [len(levels), *levels]
        leaves += [left, left + 1]
    return Tree(nodes, rng.randint(3, size=(len(nodes), width)) / 3, np.empty(0), np.array(categories, np.int32))


def random_case(seed, n_rows, n_features=5, n_splits=12):
    rng = np.random.RandomState(seed)  # whose stream never changes
    trees = tuple(random_tree(rng, n, n_features, width) for n, width in [(n_splits, 3), (n_splits, 1), (0, 2)])
    X = rng.choice([-np.inf, -2, -1, 0, 0, 0.5, 1, 2, np.inf, np.nan], (n_rows, n_features))
    X[:, 0] = np.where(rng.random(n_rows) < 0.2, np.nan, rng.randint(N_LEVELS, size=n_rows))
    return TreeSum(trees, np.array([0.7, -2, 1]), np.array([0, 2, 1], np.int32), np.zeros(3), n_features), X


def chain(features, right_share):
    """The answer is 1 if every feature listed is positive, and otherwise 0."""
    nodes = np.zeros(2 * len(features) + 1, NODE)
    nodes["feature"] = -1
    nodes["feature"][:-1:2], nodes["left"][:-1:2] = features, np.arange(1, len(nodes), 2)
    nodes["weight"][1::2], nodes["weight"][::2] = 1 - right_share, right_share
    tree = Tree(nodes, np.eye(len(nodes), 1, 1 - len(nodes)), np.empty(0), np.empty(0, np.int32))
    return TreeSum((tree,), np.ones(1), np.zeros(1, np.int32), np.zeros(1), max(features) + 1)


def explained(scorer, X, n_threads=1):
    return _kernel.shapley_values(scorer.trees, scorer.weights, scorer.outputs, len(scorer.offset), X, n_threads)


@pytest.mark.parametrize("seed", range(12))
def test_values_equal_those_of_trying_every_coalition(seed):
    scorer, X = random_case(seed, 4)
    values, expected = explained(scorer, X)
    for row, found in zip(X, values, strict=True):
        true_values, true_expected = tree_shapley_values(scorer, row)
        np.testing.assert_allclose(found, true_values, atol=1e-14)
        np.testing.assert_allclose(expected, true_expected, atol=1e-14)


@pytest.mark.parametrize("u", [*range(1, 10), 64, 65, 150, 1001])
def test_half_as_many_points_as_features_on_a_path_are_exact(u):
    values, _ = explained(chain(range(u), 0.25), np.ones((1, u)))
    np.testing.assert_allclose(values.ravel(), (1 - 0.25**u) / u, rtol=1e-10)  # by symmetry


@pytest.mark.parametrize("u", range(3, 10))
def test_one_point_fewer_would_not_be_exact(u):
    x, weights = np.polynomial.legendre.leggauss((u + 1) // 2 - 1)
    t = (x + 1) / 2
    assert abs(np.sum(weights / 2 * 0.75 * (t + (1 - t) * 0.25) ** (u - 1)) - (1 - 0.25**u) / u) > 1e-8


def test_a_tree_may_be_deeper_than_any_call_stack():
    values, _ = explained(chain([0, 1] * 50_000, 1 - 1e-5), np.ones((1, 2)))
    np.testing.assert_allclose(values.ravel(), (1 - (1 - 1e-5) ** 100_000) / 2, rtol=1e-9)


def test_a_row_gets_the_same_bits_in_any_batch_container_and_number_of_threads():
    scorer, X = random_case(0, 150, n_features=30, n_splits=200)
    values = explained(scorer, X)[0]
    for other in (np.asfortranarray(X), X.astype(np.float32), sparse.csr_array(X)):
        np.testing.assert_array_equal(explained(scorer, other, n_threads=3)[0], values)
    for rows in ([77], slice(None, None, -1), slice(5, 38)):
        np.testing.assert_array_equal(explained(scorer, X[rows])[0], values[rows])


def test_every_instruction_set_gives_the_same_bits():
    values, expected = explained(*random_case(1, 50, n_features=30, n_splits=200))
    assert zlib.crc32(values.tobytes() + expected.tobytes()) == 2941512414


def test_a_signal_is_heard_while_the_work_goes_on():
    scorer, heard = chain(range(1000), 0.5), []

    def stop_on_the_second(*_):  # signals that wait until a call ends are heard only once
        heard.append(True)
        if len(heard) == 2:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
            raise KeyboardInterrupt

    earlier = signal.signal(signal.SIGVTALRM, stop_on_the_second)
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.05, 0.05)
    try:
        with pytest.raises(KeyboardInterrupt):
            explained(scorer, np.broadcast_to(1.0, (50_000, 1000)), n_threads=2)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, earlier)


def test_a_tree_that_does_not_fit_the_table_or_the_outputs_is_refused():
    scorer, X = random_case(0, 2)
    with pytest.raises(ValueError, match="index out of range"):
        explained(scorer, X[:, :2])
    with pytest.raises(ValueError, match="output that does not exist"):
        _kernel.shapley_values(scorer.trees, scorer.weights, scorer.outputs, 2, X, 1)
