import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from weald.model.file.trees import trees_from_bytes, trees_to_bytes
from weald.model.tree import NODE, Tree


def any_tree(random):
    """Grown in any order, with statistics of any bits: infinities and NaNs, and parents unlike their children."""
    n_nodes, width = 2 * random.integers(40) + 1, random.integers(1, 4)

    def floats(*shape):
        odd = random.choice([0.0, -0.0, 1.0, np.inf, -np.inf, np.nan, 1e308, 5e-324], shape)
        return np.where(random.random(shape) < 0.5, odd, random.integers(2**64, size=shape, dtype="u8").view("f8"))

    nodes, leaves, categories = np.zeros(n_nodes, NODE), [0], []
    nodes["feature"], nodes["weight"], nodes["n_rows"] = -1, floats(n_nodes), random.integers(2**32, size=n_nodes)
    for left in range(1, n_nodes, 2):
        node = nodes[leaves.pop(random.integers(len(leaves)))]
        node["left"], node["feature"] = left, random.integers(1000)
        node["missing_left"], node["is_categorical"] = random.random(2) < 0.5
        node["threshold"] = (
            len(categories) if node["is_categorical"] else random.choice([random.normal(), np.inf, -0.0])
        )
        if node["is_categorical"]:
            node["lists_missing_side"] = random.integers(2)
            levels = np.unique(random.integers(10**6, size=random.integers(5)))
            categories += [len(levels), *levels]
        leaves += [left, left + 1]
    return Tree(nodes, floats(n_nodes, width), floats(n_nodes * random.integers(2)), np.array(categories, np.int32))


@given(st.integers(0, 2**32), st.integers(0, 5))
def test_any_trees_come_back_to_the_bit(seed, n_trees):
    random = np.random.default_rng(seed)
    trees = tuple(any_tree(random) for _ in range(n_trees))
    for tree, twin in zip(trees, trees_from_bytes(trees_to_bytes(trees, 1000)), strict=True):
        assert [(a.dtype, a.shape, a.tobytes()) for a in twin] == [(a.dtype, a.shape, a.tobytes()) for a in tree]
