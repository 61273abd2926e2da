"""What a text says of the target: a ridge regression on its terms, with the rarer ones counting for more."""

import unicodedata
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from weald import _kernel
from weald.data.derived.text import TextScores, code_points
from weald.data.folds import Fold
from weald.data.free_text import FEW_REPEATS
from weald.data.training import TrainingSet
from weald.methods.features.cross_fits import CrossFits, Learned, targets_of
from weald.runtime.arrays import Floats, IndexArray

_N_PARTS = 5
_PENALTY = 1.5
_N_STEPS = 12
_MOST_TERMS = 2**17
_SHORT_TEXT = 160  # characters, on average
_LONG_TEXT = 30  # characters
_LONG_WORD = 12  # characters, on average. Such a text is hardly spaced.
_PRIME = 2**31 - 1


def with_text_scores(data: TrainingSet, n_threads: int) -> TrainingSet:
    """For a method that fits one model on all the rows. Methods that are given the same `data` share the result."""
    if data.schema.derived or not data.schema.text_columns:
        return data
    if "text scores" not in data.cache:
        learned = learn_texts(data, targets_of(data), (), n_threads)
        X = np.column_stack([data.X, *(each.values[0] for each in learned)])
        data.cache["text scores"] = data.schema.deriving(*(each.block for each in learned)), X, {}
    schema, X, cache = data.cache["text scores"]
    return replace(data, schema=schema, X=X, cache=cache)


def learn_texts(data: TrainingSet, targets: Floats, folds: Sequence[Fold], n_threads: int) -> list[Learned]:
    """A column in which no term occurs twice gives nothing."""
    learned = (
        _learn(column, texts, CrossFits.of(data, targets, folds, _N_PARTS, _twins(texts)), n_threads)
        for column, texts in data.texts().items()
    )
    return list(filter(None, learned))


def _twins(texts: Sequence[str]) -> IndexArray:
    """A long text that is in a few rows would be learned by heart. A stock phrase will be in new rows too."""
    numbers = pd.factorize(np.array(texts, object))[0]
    is_own = (np.bincount(numbers)[numbers] <= FEW_REPEATS) & (np.fromiter(map(len, texts), np.intp) >= _LONG_TEXT)
    return np.where(is_own, numbers, len(texts) + np.arange(len(texts)))


def _learn(column: int, texts: Sequence[str], fits: CrossFits, n_threads: int) -> Learned | None:
    points, lengths = code_points(texts)
    characters, codes = _alphabet(points)
    n_texts, n_spaces = np.count_nonzero(lengths), np.count_nonzero(points == ord(" "))
    has_runs = bool(len(points) <= _SHORT_TEXT * n_texts or len(points) >= _LONG_WORD * (n_spaces + n_texts))
    starts, terms = _kernel.text_terms(points, lengths, characters, codes, has_runs)
    vocabulary, counts, places = _vocabulary(terms)
    if not len(vocabulary):
        return None

    rarities = 1 + _kernel.log((1 + len(texts)) / (1 + counts))
    is_known = places >= 0
    starts, places = np.append(0, is_known.cumsum())[starts], places[is_known]
    rows, values = np.repeat(np.arange(len(texts)), np.diff(starts)), rarities[places]
    values /= np.sqrt(np.bincount(rows, values * values))[rows]
    design = sparse.csr_array((values, places, starts), (len(texts), len(vocabulary)))
    scores, coefficients = fits.ridge(design, _PENALTY, _N_STEPS, n_threads)
    table = (rarities[:, None] * np.column_stack([rarities, coefficients])).astype(np.float32)
    return Learned(
        TextScores(np.array(column, np.int32), characters, codes, np.array(has_runs), vocabulary, table), scores
    )


def _vocabulary(terms: NDArray[np.int32]) -> tuple[NDArray[np.int32], NDArray[np.intp], NDArray[np.int32]]:
    """The commonest terms of two or more texts, ascending, with their counts, and each term's place or -1."""
    numbers, distinct = pd.factorize(terms)
    counts = np.bincount(numbers, minlength=len(distinct))
    kept = np.flatnonzero(counts > 1)
    kept = kept[np.lexsort((distinct[kept], -counts[kept]))[:_MOST_TERMS]]
    kept = kept[np.argsort(distinct[kept])]
    places = np.full(len(distinct), -1, np.int32)
    places[kept] = np.arange(len(kept))
    return distinct[kept], counts[kept], places[numbers]


def _alphabet(points: NDArray[np.int32]) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """The characters that the texts have, in either case, and all of ASCII."""
    seen = list(map(chr, np.flatnonzero(np.bincount(points)).tolist()))
    characters = {*map(chr, range(128)), *"".join(each + each.upper() + each.lower() for each in seen)}
    kept = sorted(each for each in characters if not each.isspace() and unicodedata.category(each) not in ("Cc", "Cs"))
    return np.array(list(map(ord, kept)), np.int32), np.array(list(map(_code, kept)), np.int32)


def _code(character: str) -> int:
    """Punctuation, symbols and the wide characters of East Asia are words on their own."""
    folded = ord("'" if character == "\u2019" else character.casefold()[0])
    code = pow(48271 * (folded + 1), 5, _PRIME)  # scattered, so that sums of them seldom agree
    is_letter = unicodedata.category(character)[0] in "LMN" and unicodedata.east_asian_width(character) != "W"
    return code if is_letter else -code
