import datetime as dt
import io
import json
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import weald
from tests.model import zoo
from tests.released.make import with_code

X = zoo.table(40, seed=1)[0]


def saved(model):
    model.save(file := io.BytesIO())
    return io.BytesIO(file.getvalue())


@pytest.mark.parametrize("kind", zoo.KINDS)
def test_dicts_and_the_predictor_give_the_bits_of_a_frame(kind):
    model = zoo.fitted(kind)
    expected, rows = model.predict(X), X.to_dict("records")
    for each in (weald.load(saved(model)), pickle.loads(pickle.dumps(weald.load_predictor(saved(model))))):
        for given in (X, rows, X.to_dict("list"), [dict(reversed(row.items())) | {"more": []} for row in rows]):
            assert_array_equal(each.predict(given), expected)
        assert_array_equal(each.predict(rows[3]), expected[3:4])
        for name in ("predict_proba", "predict_interval"):
            if hasattr(model, name):
                assert_array_equal(getattr(each, name)(rows), getattr(model, name)(X))


def test_another_librarys_member_is_handed_a_frame():
    (model,) = with_code().values()
    assert_array_equal(model.predict_proba(X.to_dict("records")), model.predict_proba(X))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"a": 1}, "lacks columns.*'b'"),
        ([{"a": 1, "b": 2}, {"a": 1, "B": 2}], "Row 1 of X has no key 'b'"),
        ({"a": [1, 2], "b": [1]}, "differ in length"),
        ({"a": "1", "b": 2}, "Column 'a'.*holds '1'"),
        ([{"a": 1, "b": 2}, [1, 2]], "every row"),
        ([1, 2], r"pass \[row\]"),
        ([], "no rows"),
    ],
)
def test_rows_that_cannot_be_read_are_refused(given, message):
    model = weald.DecisionTreeRegressor().fit(pd.DataFrame({"a": [0, 1], "b": [1, 0]}), [0, 1])
    with pytest.raises(ValueError, match=message):
        weald.load_predictor(saved(model)).predict(given)


def test_a_model_without_names_refuses_a_dict_and_a_file_must_be_binary():
    model = weald.DecisionTreeRegressor().fit(np.eye(2), [0, 1])
    with pytest.raises(ValueError, match="without column names"):
        model.predict({"a": 1, "b": 2})
    for call in (model.save, weald.load):
        with pytest.raises(ValueError, match="mode"):
            call(io.StringIO())


SERVICE = """
import json, sys
sys.modules.update(dict.fromkeys(["sklearn", "pandas", "pyarrow", "scipy", "narwhals"]))
import weald
rows, offset = json.load(sys.stdin)
print(weald.load_predictor(sys.argv[1]).predict_proba(rows, offset=offset).tolist())
"""


@pytest.mark.parametrize("method", ["boosting", "blend"])
def test_the_predictor_needs_neither_scikit_learn_nor_pandas_nor_pyarrow(method, tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"n": rng.integers(9, size=60), "shop": ["ash", "elm", None] * 20, "is": [True, False] * 30})
    table["day"] = pd.date_range("2021-03-20", periods=60, freq="7h", tz="Europe/Paris")
    table["note"] = [f"the order number {k} came {rng.choice(['late', 'early'])} to us" for k in range(60)]
    y, offset = table.note.str.contains("late") ^ (table.day.dt.hour > 12), None
    if method == "blend":
        members = [("tree", weald.DecisionTreeClassifier()), ("forest", weald.RandomForestClassifier(3))]
        expected = (model := weald.WeightedEnsembleClassifier(members, weights="equal").fit(table, y)).predict_proba(
            table
        )
    else:
        offset, model = [0.5] * 60, weald.GradientBoostingClassifier(n_estimators=5, min_samples_leaf=2)
        expected = model.fit(table, y, offset=offset).predict_proba(table, offset=offset)
    model.save(tmp_path / "model.weald")
    request = json.dumps([table.to_dict("records"), offset], default=dt.datetime.isoformat).encode()
    printed = subprocess.check_output([sys.executable, "-c", SERVICE, tmp_path / "model.weald"], input=request)
    assert json.loads(printed) == expected.tolist()


def test_show_and_predict_start_without_scikit_learn_or_scipy(tmp_path):
    zoo.fitted("blend").save(tmp_path / "m.weald")
    X[:4].to_csv(tmp_path / "rows.csv", index=False)
    script = "import sys; sys.modules.update(sklearn=None, scipy=None); from weald.cli import main; "
    script += "sys.exit(main(['show', 'm.weald']) + main(['predict', 'm.weald', 'rows.csv']))"
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert "Members" in printed
    assert "prediction,probability_" in printed


def test_dicts_are_explained():
    model, rows = zoo.fitted("boosting"), X.to_dict("records")
    assert_array_equal(weald.explain(model, rows).values, weald.explain(model, X).values)
