import matplotlib as mpl

from examples import spam_study


def test_the_study_runs_and_its_filter_and_tree_are_the_published_ones(tmp_path, capsys):
    mpl.use("agg")
    spam_study.main(["--quick", "--figures", str(tmp_path)])
    printed = capsys.readouterr().out
    assert "drops num857." in printed
    assert "charDollar <= 0.0555" in printed
    assert "remove <= 0.055" in printed
    assert printed.count("\n| boosting |") == 4
    assert sorted(path.name for path in tmp_path.iterdir()) == ["spam-errors.png", "spam-partition.png"]
