"""What a model, a file and a pickle may depend on."""

import ast
import pickle
import pickletools
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import weald
from tests.model import zoo
from tests.released.make import with_code

WITH_NUMPY_ALONE = """
import sys
sys.modules.update(dict.fromkeys(["joblib", "narwhals", "pandas", "pyarrow", "scipy", "sklearn"]))
from pathlib import Path
import numpy as np
from weald.model.file.models import read_bare_model
from weald.model.file.values import ValueReader

reader = ValueReader(Path("model.weald").read_bytes())
model = read_bare_model(reader.document["estimator"], reader)
np.save("found.npy", model.task.predict(model.responses(np.load("X.npy"), n_jobs=2)))
"""


@pytest.mark.parametrize(
    "kind", ["boosting_classes", "blend", "bagging_members", "boosting_linear", "intervals", "forest_many_classes"]
)
def test_a_saved_model_predicts_with_numpy_alone(kind, tmp_path):
    (X, targets), (target, make) = zoo.table(), zoo.KINDS[kind]
    X = X[["size", "count"]].to_numpy(float)
    model = make().fit(X, targets[target])
    model.save(tmp_path / "model.weald")
    np.save(tmp_path / "X.npy", X)
    subprocess.run([sys.executable, "-c", WITH_NUMPY_ALONE], cwd=tmp_path, check=True)
    np.testing.assert_array_equal(np.load(tmp_path / "found.npy"), model.predict(X))


def test_nothing_private_is_imported_from_scikit_learn():
    imported = [
        f"{node.module}.{name.name}" if isinstance(node, ast.ImportFrom) else name.name
        for path in Path(weald.__file__).parent.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Import | ast.ImportFrom)
        for name in node.names
    ]
    of_scikit_learn = [name for name in imported if name.startswith("sklearn.")]
    assert len(of_scikit_learn) > 10
    assert [name for name in of_scikit_learn if "._" in name] == []


def test_a_pickle_names_only_public_modules(tmp_path):
    X, targets = zoo.table()
    seeded = weald.DecisionTreeRegressor(random_state=np.random.RandomState(0)).fit(X, targets["number"])
    seeded.save(tmp_path / "model.weald")  # which keeps only a stand-in for the generator
    models = [*map(zoo.fitted, zoo.KINDS), *with_code().values(), weald.load(tmp_path / "model.weald")]
    texts = {text for _, text, _ in pickletools.genops(pickle.dumps(models)) if isinstance(text, str)}
    assert {text for text in texts if text.startswith("weald")} == {"weald", "weald.losses"}
    with pytest.raises(ValueError, match="random_state was code"):
        pickle.loads(pickle.dumps(models[-1])).fit(X, targets["number"])
