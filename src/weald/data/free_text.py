"""Telling free text from categories, codes and identifiers."""

import re
import unicodedata
from typing import Any

import numpy as np

from weald.data.factors import Factor

FEW_REPEATS = 10  # a value that occurs more often is learned better as a category
_FEWEST_TEXTS = 20
_SAMPLE = 500  # distinct values, each cut to as many characters
_WORD = re.compile(r"\W*[^\W\d_]+(?:[-'\u2019][^\W\d_]+)*\W*")  # with any punctuation around it
_UNSPACED = ("CJK", "HIRAGANA", "KATAKANA", "THAI", "LAO", "KHMER", "MYANMAR", "TIBETAN")
_LEAST_RARE = 0.2  # of the rows. As many new rows would hold a category that the model hardly knows.
_SENTENCE = 6  # words


def is_free_text(values: Factor, *, beyond_doubt: bool = False) -> bool:
    """Its values are several words each, and many of them are rare. Whole sentences need not be quite as rare."""
    counts = np.bincount(values.codes[values.codes >= 0], minlength=len(values.distinct))
    if len(counts) < _FEWEST_TEXTS:
        return False
    counts[[code for code in np.flatnonzero(counts > 2).tolist() if _is_blank(values.distinct[code])]] = 0
    used = np.flatnonzero(counts)
    if len(used) < _FEWEST_TEXTS or counts[counts <= FEW_REPEATS].sum() < _LEAST_RARE * counts.sum():
        return False
    sample = used[np.linspace(0, len(used) - 1, min(len(used), _SAMPLE)).astype(np.intp)]
    n_words = np.array([_count_words(values.distinct[code]) for code in sample.tolist()])
    signs = counts[counts <= 2].sum() >= _LEAST_RARE * counts.sum(), np.median(n_words) >= _SENTENCE
    return bool(np.mean(n_words >= 2) >= 0.5 and (all if beyond_doubt else any)(signs))


def _is_blank(value: Any) -> bool:
    return isinstance(value, str) and not value.strip()


def _count_words(value: Any) -> float:
    """A piece with a digit or an inner mark, as in a code or an address on the web, is no word."""
    if not isinstance(value, str):
        return 0
    text, n_unspaced = value[:_SAMPLE], 0
    if not text.isascii():
        n_unspaced = sum(unicodedata.name(character, "").startswith(_UNSPACED) for character in text)
        text = "".join(character for character in text if not unicodedata.category(character).startswith("M"))
    return max(n_unspaced / 2, sum(len(piece) > 1 and bool(_WORD.fullmatch(piece)) for piece in text.split()))
