"""Fuzz the model loader: any bytes give a model that can be used, or a ValueError.

Run it as `python fuzz/model_file.py -max_total_time=120`. Arguments go to libFuzzer.
"""

import sys
from pathlib import Path

import atheris

sys.path.insert(0, str(Path(__file__).parents[1]))

with atheris.instrument_imports(include=["weald.model", "weald.estimators.saving", "weald.data.schema"]):
    from tests.model import zoo
    from tests.model.file import forging
    from weald.estimators.saving import to_bytes

FILES = [to_bytes(zoo.fitted(kind)) for kind in zoo.KINDS]
X = zoo.table(20)[0]


def check(choices: bytes) -> None:
    """Changed bytes mostly break the checksum or the compression, so the input is read as edits to a real file."""
    provider = atheris.FuzzedDataProvider(choices)

    def below(n: int) -> int:
        return provider.ConsumeIntInRange(0, n - 1)

    data = FILES[below(len(FILES))]
    if below(8):
        document = forging.opened(data)
        for _ in range(1 + below(3)):
            if document:
                forging.damage(document, below)
        data = forging.closed(document)
    else:
        start, length, is_resealed = below(len(data)), below(16), below(4)
        data = data[:start] + provider.ConsumeBytes(below(16)) + data[start + length :]
        data = forging.sealed(data[:-4]) if is_resealed else data
    forging.assert_refused_or_usable(data, X)


if __name__ == "__main__":
    atheris.Setup([sys.argv[0], "-max_len=64", "-len_control=0", *sys.argv[1:]], check)
    atheris.Fuzz()
