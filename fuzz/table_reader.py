"""Fuzz the table reader: any bytes give a table or a ValueError of ours, and batches agree with the whole table.

Run it as `python fuzz/table_reader.py -max_total_time=120`. Arguments go to libFuzzer.
"""

import gzip
import io
import sys
import tempfile
import traceback
import zipfile
from pathlib import Path

import atheris
import pandas as pd

with atheris.instrument_imports(include=["weald"]):
    from weald.io.reading import ReadOptions, read, read_batches

TEXTS = [
    'city,size,ok\nZürich,1.5,true\n"Smith, J",-2e3,FALSE\nO\'Hare,NA,\n',
    "Sales\n\nzip;sum;day\n00536;1.234,5;31.01.2024\n10001;(12 €);01.02.2024\nTotal;3;\n",
    "when\tshare\tat\n2024-01-31T08:00+01:00\t12%\t8:30 pm\n31 Jan 2024\t-\t08:30\n",
    'a|b\n"x\ny"|$1,234.5\nz|#N/A\n',
    'day, month, "a, b"\n24-01-15, 2014-10, ""\n85-02-03, Oct 2014, "\'+ve"\n20141013T000000Z, 10/2014, x"\n',
]
OPTIONS = [
    ReadOptions(),
    ReadOptions(decimal=",", date_order="mdy", missing=["", "-999"]),
    ReadOptions(separator=",", header_line=0),
    ReadOptions(separator=";", header_line=2, encoding="cp1252"),
    ReadOptions(skip_bad_lines=True, date_order="ymd", time_zone="Europe/Paris"),
    ReadOptions(separator=" ", skip_bad_lines=True),
]
SHEET = "xl/worksheets/sheet1.xml"


def saved(write) -> bytes:
    write(file := io.BytesIO())
    return file.getvalue()


FRAME = pd.DataFrame({"city": ["Bonn", None], "size": [1.5, 2], "day": pd.to_datetime(["2024-01-31", None])})
WORKBOOK = zipfile.ZipFile(io.BytesIO(saved(FRAME.to_excel)))


def in_workbook(sheet: bytes) -> bytes:
    """Mutations of a zip file only break its checksums, so the sheet is mutated and then packed."""
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name in WORKBOOK.namelist():
            archive.writestr(name, sheet if name == SHEET else WORKBOOK.read(name))
    return file.getvalue()


def check(path: Path, data: bytes) -> None:
    """The first byte chooses the options."""
    options, content = OPTIONS[sum(data[:1]) % len(OPTIONS)], data[1:]
    path.write_bytes(in_workbook(content) if b"<worksheet" in content else content)
    try:
        whole = read(path, options)
        batches = list(read_batches(path, whole.kinds, options))
    except ValueError as error:
        raised_by = traceback.extract_tb(error.__traceback__)[-1]
        if type(error) is not ValueError or "reading" not in raised_by.filename or "raise " not in raised_by.line:
            raise
        return
    if len(whole.kinds) > 1:  # in a single column, batches keep the empty lines
        assert sum(len(batch.frame) for batch in batches) == len(whole.frame)


def main() -> None:
    seeds = [text.encode() for text in TEXTS]
    seeds += [TEXTS[0].encode("utf-16"), gzip.compress(seeds[0]), saved(FRAME.to_parquet), WORKBOOK.read(SHEET)]
    with tempfile.TemporaryDirectory() as folder:
        corpus = Path(folder, "corpus")
        corpus.mkdir()
        for number, seed in enumerate(seeds):
            (corpus / str(number)).write_bytes(b"\0" + seed)
        replays = any(not argument.startswith("-") for argument in sys.argv[1:])
        atheris.Setup(sys.argv + ([] if replays else [str(corpus)]), lambda data: check(Path(folder, "table"), data))
        atheris.Fuzz()


if __name__ == "__main__":
    main()
