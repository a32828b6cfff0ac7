"""Pieces of English that messages share."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache

_LONGEST_WORD = 200


def one_of(options: Iterable[object], conjunction: str = "or") -> str:
    """`a, b or c`."""
    *most, last = map(str, options)
    return f"{', '.join(most)} {conjunction} {last}" if most else last


def code_list(options: Iterable[object], conjunction: str = "or") -> str:
    return one_of((f"`{option}`" for option in options), conjunction)


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count} {noun if count == 1 else plural or noun + 's'}"


def respelling(word: str, candidates: Iterable[str]) -> str | None:
    """The candidate that differs only in case and separators, as PTX's spellings do from MLIR's."""

    def letters(text: str) -> str:
        return re.sub(r"[\W_]", "", text).lower()

    matches = [candidate for candidate in candidates if letters(candidate) == letters(word)]
    return matches[0] if len(matches) == 1 else None


def nearest(word: str, candidates: Iterable[str]) -> tuple[str | None, bool]:
    """The most similar candidate, and whether it is so clearly meant that it can be a fix."""
    return _nearest(word, tuple(candidates)) if len(word) <= _LONGEST_WORD else (None, False)


@lru_cache(maxsize=1024)
def _nearest(word: str, candidates: tuple[str, ...]) -> tuple[str | None, bool]:
    if match := respelling(word, candidates):
        return match, True
    import difflib  # a clean file never needs it

    close = difflib.get_close_matches(word, candidates, n=2, cutoff=0.6)
    scores = [difflib.SequenceMatcher(None, word, candidate).ratio() for candidate in close] + [0.0, 0.0]
    return (close[0] if close else None), scores[0] >= 0.85 and scores[0] - scores[1] >= 0.08


def did_you_mean(suggestion: str | None) -> str:
    return f"; did you mean `{suggestion}`?" if suggestion else ""
