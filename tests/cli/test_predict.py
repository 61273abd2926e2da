import datetime
import io
import re
import subprocess
import sys
import uuid
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest

import weald
from weald.io.reading import delimited


@pytest.fixture
def predict(run):
    def predict(arguments):
        _, out, err = run(f"predict {arguments}")
        types = pyarrow.csv.ConvertOptions(column_types={"id": "string"})  # pandas would round the floats
        return pyarrow.csv.read_csv(io.BytesIO(out.encode()), convert_options=types).to_pandas(), err

    return predict


def test_fit_gives_the_librarys_model_and_predict_its_bits(predict, forest, shop):
    model = weald.RandomForestClassifier(n_estimators=10, random_state=0).fit(shop[["city", "income"]], shop["churn"])
    table, _ = predict("forest.weald shop.csv")
    assert table.columns.tolist() == ["prediction", "probability_left", "probability_stayed"]
    assert table["prediction"].tolist() == model.predict(shop).tolist()
    np.testing.assert_array_equal(table.iloc[:, 1:], model.predict_proba(shop))


def test_many_batches_keep_their_order_and_unseen_categories_are_told_once(run, predict, forest, shop, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 1)
    new = pd.concat([shop] * 10, ignore_index=True).assign(id=[f"{n:05}" for n in range(1200)])
    new.loc[[0, 600, 1199], "city"] = ["Lima", "Lima", "Quito"]
    new.to_csv("new.csv", index=False)
    table, err = predict("forest.weald new.csv --keep id")
    (warning,) = err.splitlines()
    assert "'city' has 'Lima', 'Quito'" in warning
    assert table["id"].equals(new["id"])
    expected = weald.load(forest).predict_proba(new.replace(["Lima", "Quito"], None))
    np.testing.assert_array_equal(table.iloc[:, 2:], expected)
    assert "'Lima'" in run("predict forest.weald new.csv --strict -o out.csv", status=2).err
    assert not Path("out.csv").exists()


def test_parquet_goes_in_and_out(run, forest, shop):
    shop.assign(id=range(120)).to_parquet("new.parquet")
    run("predict forest.weald new.parquet --keep id,city -o out.parquet")
    table = pd.read_parquet("out.parquet")
    assert table["id"].tolist() == list(range(120))
    assert table["prediction"].tolist() == weald.load(forest).predict(shop).tolist()


def test_the_threshold_is_for_the_class_that_was_positive_in_training(predict, forest):
    table, err = predict("forest.weald shop.csv --threshold 0.2")
    assert (table["prediction"] == "left").equals(table["probability_left"] >= 0.2)
    assert "'left'" in err
    table, _ = predict("forest.weald shop.csv --threshold 0.2 --positive stayed")
    assert (table["prediction"] == "stayed").equals(table["probability_stayed"] >= 0.2)


def test_letter_case_is_matched_where_only_one_level_fits(predict, refusal):
    weald.DecisionTreeRegressor().fit(pd.DataFrame({"a": ["female", "us", "US", None]}), [1, 2, 3, 4]).save("m")
    Path("new.csv").write_text("a\nFemale\nFEMALE\nUs\nUS\n")
    table, err = predict("m new.csv")
    assert table["prediction"].tolist() == [1, 1, 4, 3]
    assert "'Female' as 'female' in column 'a'" in err
    assert "treated as missing: column 'a' has 'Us'" in err
    assert "'Female' differs from 'female' only in case" in refusal("predict m new.csv --strict")


def test_kept_columns_of_parquet_are_copied_untouched(run, forest, shop):
    uuids = [uuid.UUID(int=2**127 + n) for n in range(3)]
    kept = {
        "id": pa.array([Decimal(10**18 + n) for n in range(3)], pa.decimal128(38, 0)),
        "price": pa.array([Decimal("0.10"), None, Decimal("2.50")]),
        "uuid": pa.array([each.bytes for each in uuids], pa.uuid()),
        "raw": pa.array([b"abc", b"\xff\x00", None]),
        "tags": pa.array([[1, 2], [], None]),
        "size": pa.array(pd.Categorical(["S", "L", "S"], ["S", "L"], ordered=True)),
        "nothing": pa.nulls(3),
    }
    pq.write_table(pa.table(kept | {"city": ["Bonn"] * 3, "income": [1, 2, 3]}), "new.parquet")
    run(f"predict forest.weald new.parquet --keep {','.join(kept)} -o out.parquet")
    assert pq.read_table("out.parquet", columns=list(kept)[:-1]).equals(
        pq.read_table("new.parquet", columns=list(kept)[:-1])
    )
    lines = run(f"predict forest.weald new.parquet --keep {','.join(kept)}").out.splitlines()
    assert lines[1].startswith(f'1000000000000000000,0.10,{uuids[0]},abc,"[1, 2]",S,,')
    assert lines[2].startswith(f"1000000000000000001,,{uuids[1]},0xff00,[],L,,")


@pytest.mark.parametrize("later", ["x,note\n1,hello\n2,NA\n", 'x,note\n1,"1,234"\n2,01/02/2024\n', "x\n1\n2\n"])
def test_a_column_that_was_empty_in_training_is_ignored(run, predict, later):
    Path("t.csv").write_text("x,note,y\n" + "1,,0.5\n2,,1.5\n" * 20)
    Path("new.csv").write_text(later)
    run("fit t.csv --target y --method tree --save m")
    table, err = predict("m new.csv --strict --reasons 2")
    assert table["prediction"].tolist() == [0.5, 1.5]
    assert "note" not in err
    assert re.search("note +empty", run("show m").out)


def test_ordered_categories_of_parquet_reach_the_model(run, predict):
    sizes = pd.Categorical(["XS", "S", "L"] * 20, ["XS", "S", "M", "L", "XL"], ordered=True)
    pd.DataFrame({"size": sizes, "y": [1.5, 2.5, 9.5] * 20}).to_parquet("t.parquet")
    run("fit t.parquet --target y --method tree --save m")
    pd.DataFrame({"size": pd.Categorical(["XL", "XS"], ordered=True)}).to_parquet("new.parquet")
    assert predict("m new.parquet")[0]["prediction"].tolist() == [9.5, 1.5]


@pytest.mark.parametrize("training", ["winter.parquet", "winter.csv --time-zone America/New_York"])
def test_local_hours_hold_from_winter_to_summer_with_no_option_repeated(run, predict, training):
    at = pd.date_range("2024-01-01", "2024-07-01", freq="h", tz="America/New_York")
    table = pd.DataFrame({"at": at, "y": (at.hour == 9) / 2})
    table[:700].to_parquet("winter.parquet")
    table[:700].to_csv("winter.csv", index=False)
    run(f"fit {training} --target y --method tree --save m")
    table.to_csv("both.csv", index=False)
    table.assign(at=at.tz_localize(None)).to_csv("plain.csv", index=False)
    for arguments in ("both.csv", "plain.csv --time-zone America/New_York"):
        predicted, err = predict(f"m {arguments}")
        assert (predicted["prediction"].tolist(), err) == (table["y"].tolist(), "")


def test_a_model_of_one_offset_says_that_it_does_not_follow_summer_time(run, predict):
    at = pd.date_range("2024-01-01", "2024-07-01", freq="h", tz="America/New_York")
    table = pd.DataFrame({"at": at, "y": (at.hour == 9) / 2})
    table[:200].to_csv("winter.csv", index=False)
    table.to_csv("both.csv", index=False)
    run("fit winter.csv --target y --method tree --save m")
    (note,) = predict("m both.csv")[1].splitlines()
    assert re.search("offset -05:00 in training.*'-04:00'.*--time-zone", note)


@pytest.mark.parametrize(
    "labels",
    [("None", "Mild"), ("NA", "EU"), ("TRUE", "FALSE"), ("01", "02"), ("0", "1"), ("0.0", "1.0"), ("+1", "-1")],
)
def test_labels_are_written_as_typed(run, labels):
    Path("t.csv").write_text("x,y\n" + f"1,{labels[0]}\n2,{labels[1]}\n" * 10)
    run("fit t.csv --target y --method tree --save m")
    assert [line.split(",")[0] for line in run("predict m t.csv").out.splitlines()[1:3]] == list(labels)


@pytest.mark.parametrize("text", ["shop\n10\n\n30\n\n", 'shop\n10\n""\n30\n', "id,SHOP\n1,10.0\n2,\n3,30\n"])
@pytest.mark.parametrize("flags", ["", "--categories shop"])
def test_cells_are_typed_by_the_model_and_a_gap_is_a_row(run, predict, text, flags):
    Path("t.csv").write_text("shop,y\n" + "10,0.5\n,1.5\n30,2.5\n" * 30)
    Path("new.csv").write_text(text)
    run(f"fit t.csv --target y --method tree {flags} --save m")
    assert predict("m new.csv")[0]["prediction"].tolist() == [0.5, 1.5, 2.5]


def test_gap_markers_travel_with_the_model(run, predict):
    Path("t.csv").write_text("x,y\n" + "-999,0.5\n1,1.5\n2,2.5\n,0.5\n3,0.5\n" * 20)
    run("fit t.csv --target y --method tree --missing -999,unknown --save m")
    Path("new.csv").write_text("x\n-999\nunknown\n1\n")
    assert predict("m new.csv")[0]["prediction"].tolist() == [0.5, 0.5, 1.5]


def test_a_model_from_python_finds_its_levels_with_spaces_and_na(predict):
    weald.DecisionTreeRegressor().fit(pd.DataFrame({"deed ": ["WD ", "NA", None]}), [1, 2, 3]).save("m")
    Path("new.csv").write_text("id,deed \n1,WD \n2,NA\n3,\n")
    table, err = predict("m new.csv")
    assert (table["prediction"].tolist(), err) == ([1, 2, 3], "")


def test_a_model_fitted_on_an_array_takes_the_columns_in_order(predict, refusal):
    weald.DecisionTreeRegressor().fit([[0, 0], [0, 1]], [5, 6]).save("m")
    Path("new.csv").write_text("id,a,b\nx,0,1\ny,1,0\n")
    table, err = predict("m new.csv --keep id")
    assert table["prediction"].tolist() == [6, 5]
    assert "in their order" in err
    assert "2 columns without names" in refusal("predict m new.csv")


def test_no_formula_comes_alive(run):
    Path("t.csv").write_text("=note,x,y\n" + "@A1,1,=1+1\n-B2,2,b\n" * 10)
    run("fit t.csv --target y --drop =note --method tree --save m")
    lines = run("predict m t.csv --keep =note").out.splitlines()
    assert [line.split(",")[:2] for line in lines[:3]] == [["'=note", "prediction"], ["'@A1", "'=1+1"], ["'-B2", "b"]]
    assert "--exact-text" in run("predict m t.csv").err
    assert run("predict m t.csv --keep =note --exact-text").out.splitlines()[1].startswith("@A1,=1+1,")


def test_reasons_add_up_to_the_probability_of_the_predicted_class(predict, forest, shop):
    table, _ = predict("forest.weald shop.csv --reasons 3")
    base = weald.explain(weald.load(forest), shop).base_values[0][(table["prediction"] == "stayed").astype(int)]
    effects = table.filter(like="_effect").fillna(0)
    np.testing.assert_allclose(base + effects.sum(axis=1), table.filter(like="probability").max(axis=1))
    assert (effects["reason_1_effect"].abs() >= effects["reason_2_effect"].abs()).all()
    by_income = table["reason_1"] == "income"
    assert by_income.mean() > 0.5
    assert table["reason_1_value"][by_income].astype(float).equals(shop["income"][by_income])


def test_a_boosters_reasons_point_towards_the_predicted_class(run, predict):
    run("fit shop.csv --target churn --drop spend,city --set n_estimators=30 --save m")
    table, err = predict("m shop.csv --reasons 1")
    sure = table.filter(like="probability").max(axis=1) > 0.8
    assert table["reason_1_effect"][sure & (table["prediction"] == "left")].min() > 0
    assert "log-odds" in err


def test_a_blends_reasons_name_the_member(predict, shop):
    members = [("small", weald.DecisionTreeRegressor(max_depth=1)), ("big", weald.DecisionTreeRegressor())]
    weald.WeightedEnsembleRegressor(members, weights=[1, 3]).fit(shop[["income"]], shop["spend"]).save("m")
    table, err = predict("m shop.csv --reasons 1")
    assert "'big'" in err
    np.testing.assert_allclose(
        table["reason_1_effect"], weald.load("m").estimators_[1].predict(shop) - shop.spend.mean()
    )


def test_an_interval_model_writes_bounds(run, predict, shop):
    run("fit shop.csv --target spend --interval 0.8 --save m")
    table, _ = predict("m shop.csv")
    np.testing.assert_array_equal(table[["low", "high"]], weald.load("m").predict_interval(shop))
    assert "80%" in run("show m").out


def test_an_interval_models_reasons_add_up_to_its_prediction(run, predict, shop):
    run("fit shop.csv --target spend --interval 0.8 --save m")
    table, _ = predict(f"m shop.csv --reasons {shop.shape[1]}")
    bases = weald.explain(weald.load("m"), shop).base_values
    left = table["prediction"] - table.filter(like="_effect").sum(axis=1)
    assert np.isclose(bases, left.to_numpy()[:, None]).any(axis=1).all()
    assert np.isclose(bases[:, 1], left).mean() > 0.8


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("other.csv", "no column 'income'. Did you mean 'incomes'?"),
        ("shop.csv --keep cty", "Did you mean 'city'?"),
        ("shop.csv --threshold nan", "from 0 to 1"),
        ("shop.csv -o out.xls", ".csv"),
        ("taken.csv --keep prediction", "Cannot keep 'prediction'"),
    ],
)
def test_what_cannot_be_predicted_is_refused(refusal, forest, arguments, cause):
    Path("other.csv").write_text("city,incomes\nBonn,1\n")
    Path("taken.csv").write_text("city,income,prediction\nBonn,1,x\n")
    assert cause in refusal(f"predict forest.weald {arguments}")


def test_show_lists_the_columns_by_importance(run, forest):
    out = run("show forest.weald").out
    assert "10 trees" in out
    assert re.search(r"income +number .*%\ncity +category +'Bonn', 'Oslo', 'Rome'", out)


def test_export_writes_the_librarys_graph(run, forest):
    run("export forest.weald -o m.onnx")
    assert Path("m.onnx").read_bytes() == weald.to_onnx(weald.load(forest)).SerializeToString()


@pytest.mark.parametrize(
    ("written", "later", "expected", "note"),
    [
        (lambda v: f"{v},5", "2.500", 2500, "the decimal mark ',', as in training"),
        (lambda v: f"{v},5", "2500.25", 2500, ""),
        (lambda v: f"{pd.Timestamp(0) + pd.Timedelta(days=v):%y-%m-%d}", "76-11-05", 2500, ""),
        (lambda v: f"{v / 100}%", "0.25", 2500, "held percentages in training"),
        (lambda v: f"{pd.Timestamp(0) + pd.Timedelta(days=v):%m/%d/%Y}", "11/05/1976", 2500, "'mdy', as in training"),
    ],
)
def test_a_file_too_short_to_show_its_notation_is_read_as_in_training(run, written, later, expected, note):
    Path("old.csv").write_text("x;y\n" + "".join(f"{written(v)};{v}\n" for v in range(100, 3100, 10)))
    Path("new.csv").write_text(f"x\n{later}\n")
    run("fit old.csv --target y --method tree --set ccp_alpha=0 --save old.weald")
    _, out, err = run("predict old.weald new.csv --jobs 1")
    assert float(out.split()[1]) == expected
    assert note in err


def test_an_output_named_for_another_format_is_refused(forest, refusal):
    assert "End 'out.csv.zip' in .csv" in refusal("predict forest.weald shop.csv -o out.csv.zip")


def test_a_quantity_written_with_its_unit_is_not_taken_for_classes(shop, refusal):
    shop.assign(spend=shop["spend"].astype(str) + " kg").to_csv("kg.csv", index=False)
    assert "write plain numbers" in refusal("fit kg.csv --target spend --save kg.weald")


def test_too_few_rows_for_finite_bounds_are_told_of_at_the_fit(run):
    assert "infinite" in run("fit shop.csv --target spend --interval 0.999 --save wide.weald").err


@pytest.mark.parametrize("fitted_on", ["csv", "parquet"])
def test_a_time_of_day_means_the_same_in_every_kind_of_file(run, predict, fitted_on):
    hours = np.arange(48) % 24
    table = pd.DataFrame({"at": [datetime.time(hour, 30) for hour in hours], "hour": hours})
    table.to_csv("times.csv", index=False)
    table.to_parquet("times.parquet")
    run(f"fit times.{fitted_on} --target hour --task regression --method tree --set pruning=None --save clock.weald")
    for kind in ("csv", "parquet"):
        assert predict(f"clock.weald times.{kind}")[0]["prediction"].tolist() == hours.tolist()
    assert weald.load("clock.weald").predict(table).tolist() == hours.tolist()


def test_times_that_have_lost_their_zone_get_a_warning(run, predict):
    table = pd.DataFrame({"at": pd.date_range("2024", periods=48, freq="h", tz="Asia/Tokyo"), "y": np.arange(48) / 2})
    table.to_csv("zoned.csv", index=False)
    table.assign(at=table["at"].dt.tz_localize(None)).to_csv("plain.csv", index=False)
    run("fit zoned.csv --target y --method tree --save zoned.weald")
    assert "time zone" not in predict("zoned.weald zoned.csv")[1]
    assert "had a time zone in training" in predict("zoned.weald plain.csv")[1]


def test_a_kept_period_stays_one_in_a_process_that_has_made_none(shop, forest):
    months = pd.period_range("2024-03", periods=len(shop), freq="M")
    shop.assign(month=months).to_parquet("months.parquet")
    command = "-m weald predict forest.weald months.parquet --keep month -o out.parquet"
    subprocess.run([sys.executable, *command.split()], check=True)
    assert pd.read_parquet("out.parquet")["month"].tolist() == months.tolist()


def test_a_model_fitted_on_the_numbers_of_periods_still_takes_periods(run):
    months = pd.period_range("2020-01", periods=40, freq="M")
    pd.DataFrame({"month": months.asi8, "y": np.repeat([0.5, 7.5], 20)}).to_parquet("numbers.parquet")
    pd.DataFrame({"month": months[[0, -1]]}).to_parquet("months.parquet")
    run("fit numbers.parquet --target y --task regression --method tree --save months.weald")
    assert run("predict months.weald months.parquet").out.split() == ["prediction", "0.5", "7.5"]
