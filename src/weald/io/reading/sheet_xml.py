"""What calamine does not tell of an xlsx sheet, from a pass over its XML."""

import posixpath
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import IO
from xml.etree import ElementTree

MAX_UNPACKED_BYTES = 2 * 2**30
MAX_SHEET_CELLS = 200_000_000

_SHEET_PART = re.compile(r"xl/worksheets/[^/]+")
_FILLED_CELL = re.compile(rb' r="([A-Z]{1,7})(\d{1,10})"[^<>/]*>\s*<[^/]')
_FORMULA = re.compile(
    rb'<c r="([A-Z]{1,3})\d+"([^<>]*)>\s*<f(?:[^<>]*/>|[^<>]*>[^<]*</f>)\s*(?:<v ?/>|<v>([^<]*)</v>)?\s*</c>'
)
_HIDDEN = re.compile(rb'<(row|col) (?=[^<>]*hidden="(?:1|true)")([^<>]*)>')
_POSITION = re.compile(rb'\b(r|min|max)="(\d{1,7})"')
_OVERLAP = 2**14  # more than the longest formula


@dataclass
class SheetFacts:
    """Rows and columns are counted from 0."""

    hidden_rows: set[int] = field(default_factory=set)
    hidden_columns: list[range] = field(default_factory=list)
    without_results: set[int] = field(default_factory=set)
    """Columns with formulas that have no saved result."""
    with_zeros: set[int] = field(default_factory=set)
    """Columns in which every formula has the 0 that programs store in place of a result."""


def check_size(archive: zipfile.ZipFile) -> None:
    if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
        limit = MAX_UNPACKED_BYTES / 2**30
        raise ValueError(f"The workbook unpacks to more than the limit of {limit:g} GiB. Save the table as CSV.")
    for name in filter(_SHEET_PART.fullmatch, archive.namelist()):
        with archive.open(name) as part:
            letters, height = _far_corner(part)
        # A sheet is held as a full rectangle, and calamine ends the process if it cannot have the memory.
        if _column_number(letters) * height > MAX_SHEET_CELLS:
            raise ValueError(
                f"A sheet reaches to cell {letters.decode()}{height}, past the limit of "
                f"{MAX_SHEET_CELLS:,} cells. Delete what lies outside the table, or save it as CSV."
            )


def read_facts(archive: zipfile.ZipFile, sheet: str) -> SheetFacts:
    facts, calculated = SheetFacts(), set[int]()
    if (name := _part_of(archive, sheet)) is None:
        return facts
    with archive.open(name) as part:
        for block in _blocks(part):
            for letters, attributes, result in set(_FORMULA.findall(block)) if b"<f" in block else ():
                if result or b't="str"' in attributes:  # a result may be empty text
                    (facts.with_zeros if result == b"0" else calculated).add(_column_number(letters) - 1)
                else:
                    facts.without_results.add(_column_number(letters) - 1)
            for tag, attributes in _HIDDEN.findall(block) if b"hidden=" in block else ():
                at = {key: int(number) for key, number in _POSITION.findall(attributes)}
                if tag == b"row":
                    facts.hidden_rows.add(at.get(b"r", 0) - 1)
                else:
                    facts.hidden_columns.append(range(at.get(b"min", 1) - 1, at.get(b"max", 0)))
    # A spreadsheet that has worked the formulas out does not ask for that to be done on opening.
    is_pending = re.search(rb'fullCalcOnLoad="(?:1|true)"', archive.read("xl/workbook.xml"))
    facts.with_zeros = facts.with_zeros - calculated if is_pending or not calculated else set()
    return facts


def _part_of(archive: zipfile.ZipFile, sheet: str) -> str | None:
    """None in the other zipped formats that calamine reads."""
    try:
        book, links = (
            ElementTree.fromstring(archive.read(f"xl/{name}")) for name in ("workbook.xml", "_rels/workbook.xml.rels")
        )
    except (KeyError, ElementTree.ParseError):
        return None
    entries = (entry for entry in book.iterfind(".//{*}sheet") if entry.get("name") == sheet)
    ids = {value for entry in entries for key, value in entry.items() if key.endswith("}id")}
    parts = (posixpath.join("/xl", link.get("Target", ""))[1:] for link in links if link.get("Id") in ids)
    return next((part for part in parts if part in archive.namelist()), None)


def _blocks(part: IO[bytes]) -> Iterator[bytes]:
    """They overlap, so that each element is whole in one of them."""
    block = b""
    while fresh := part.read(2**22):
        yield (block := block[-_OVERLAP:] + fresh)


def _far_corner(sheet: IO[bytes]) -> tuple[bytes, int]:
    """Of the filled cells. The range that a sheet declares may be absent, or take in cells that are only coloured."""
    columns, height = {b""}, 0
    for block in _blocks(sheet):
        if cells := _FILLED_CELL.findall(block):
            letters, rows = zip(*cells, strict=True)
            columns.update(letters)
            height = max(height, *map(int, set(rows)))
    return max(columns, key=_column_number), height


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))
