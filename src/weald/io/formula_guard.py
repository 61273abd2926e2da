"""The apostrophe that keeps a spreadsheet from running text as a formula: putting it on, and taking it off again."""

import pyarrow as pa
import pyarrow.compute as pc

# Text that has such apostrophes already gets one more, so that taking one off always restores it.
_FORMULA = r"^'*(?:[\t\r]|\s*[-+=@\x{ff0b}\x{ff0d}\x{ff1d}\x{ff20}])"
# A signed number, or a label such as "-" or "++", computes nothing.
_HARMLESS = r"(?i)^'*(?:[-+]+|[-+](?:[\d.,]+(?:e[-+]?\d+|%)?|inf))$"


def needs_guard(text: pa.Array) -> pa.Array:
    return pc.and_not(pc.match_substring_regex(text, _FORMULA), pc.match_substring_regex(text, _HARMLESS))


def is_guarded(text: pa.Array) -> pa.Array:
    return pc.and_(pc.starts_with(text, "'"), needs_guard(text))


def guard(text: pa.Array) -> pa.Array:
    return pc.if_else(needs_guard(text), pc.utf8_replace_slice(text, 0, 0, "'"), text)


def unguard(text: pa.Array) -> pa.Array:
    return pc.if_else(is_guarded(text), pc.utf8_replace_slice(text, 0, 1, ""), text)
