"""What the user should know about columns, said once for all the columns that it is true of."""

from collections.abc import Iterable
from dataclasses import dataclass

from weald.runtime.words import listed

_ONE = {"column": "column", "is": "is", "holds": "holds", "has": "has", "it": "it", "its": "its"}
_SEVERAL = {"column": "columns", "is": "are", "holds": "hold", "has": "have", "it": "they", "its": "their"}


@dataclass(frozen=True)
class Note:
    column: str
    template: str
    """{column} or {Column} becomes the names, and the other words in braces agree with their number."""
    example: str = ""
    """The only place for the user's text, which may hold braces. Of several notes, the first one's is shown."""


def sentences(notes: Iterable[Note]) -> list[str]:
    alike: dict[str, dict[str, str]] = {}
    for note in notes:
        alike.setdefault(note.template, {}).setdefault(note.column, note.example)
    return [_sentence(template, examples) for template, examples in alike.items()]


def _sentence(template: str, examples: dict[str, str]) -> str:
    words = _ONE if len(examples) == 1 else _SEVERAL
    names = f"{words['column']} {listed(list(examples), 20)}"
    filled = {"column": names, "Column": f"C{names[1:]}", "example": next(iter(examples.values()))}
    return template.format_map(words | filled)


def literal(text: str) -> str:
    """The user's text as part of a template, for a note that is not to be merged with those about other text."""
    return text.replace("{", "{{").replace("}", "}}")
