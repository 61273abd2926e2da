import re
import subprocess
import sys

from tests.public_surface import PINNED, surface


def test_the_public_surface_is_the_listed_one():
    """After an addition, run `python -m tests.public_surface`."""
    assert surface().splitlines() == PINNED.read_text().splitlines()


WITHOUT_EXTRAS = """
import inspect, sys
sys.modules.update(dict.fromkeys(["dask", "distributed", "onnx"]))  # importing them now fails
import weald
from weald import *
from weald.cli import main

inspect.getmembers(weald)
X, y = [[1], [2]], ["a", "b"]
model = DecisionTreeClassifier().fit(X, y)
model.save("tree.weald")
for use in (lambda: weald.to_onnx(model), lambda: weald.dask.fit(model, X, y)):
    try:
        use()
    except ImportError as error:
        print(error, file=sys.stderr)
print(main("export tree.weald -o tree.onnx".split()), main("compare shop.csv --target y --scheduler unused".split()))
"""


def test_weald_works_without_its_extras_and_says_how_to_install_them(tmp_path):
    (tmp_path / "shop.csv").write_text("x,y\n" + "1,a\n2,b\n" * 10)
    run = subprocess.run([sys.executable, "-c", WITHOUT_EXTRAS], cwd=tmp_path, capture_output=True, text=True)
    assert run.stdout == "2 2\n", run.stderr
    assert re.findall(r'pip install "weald\[(\w+)\]"', run.stderr) == ["onnx", "dask", "onnx", "dask"]
