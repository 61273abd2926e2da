"""Fuzz the readers of other libraries' models: any bytes give a model that can be used, or a ValueError.

Run it as `python fuzz/peer_files.py -max_total_time=120`. Arguments go to libFuzzer.
"""

import io
import re
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import atheris
import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))

with atheris.instrument_imports(include=["weald.model.importers", "weald.data.schema"]):
    import weald
    from tests.model.importers.peer_files import write_peer_files
    from weald.api.conversion import convert

with TemporaryDirectory() as folder:
    FILES = [path.read_bytes() for path in write_peer_files(Path(folder))]
NUMBERS = [b"-1", b"0", b"1", b"2", b"7", b"0.5", b"2147483647", b"99999999999999999999", b"1e999", b"NaN", b"[]", b""]


def check(choices: bytes) -> None:
    """The input is read as edits to a real file: of some bytes, or of a whole number."""
    provider = atheris.FuzzedDataProvider(choices)
    data = provider.PickValueInList(FILES)
    for _ in range(provider.ConsumeIntInRange(1, 4)):
        start = provider.ConsumeIntInRange(0, len(data))
        if provider.ConsumeBool() and (number := re.compile(rb"-?\d[-+.\dEe]*").search(data, start)):
            data = data[: number.start()] + provider.PickValueInList(NUMBERS) + data[number.end() :]
        else:
            new = provider.ConsumeBytes(provider.ConsumeIntInRange(0, 4))
            data = data[:start] + new + data[start + (len(new) or 1) :]
    try:
        model = convert(io.BytesIO(data))
    except ValueError:
        return
    model.save(file := io.BytesIO())
    rows = np.full((2, model.n_features_in_), np.nan)
    assert np.array_equal(weald.load(io.BytesIO(file.getvalue())).predict(rows), model.predict(rows), equal_nan=True)
    weald.explain(model, rows)


if __name__ == "__main__":
    atheris.Setup([sys.argv[0], "-max_len=64", "-len_control=0", "-timeout=20", *sys.argv[1:]], check)
    atheris.Fuzz()
