"""Reduce code or prose to shingles: short runs of tokens, normalised against simple disguises."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from pygments.lexers.python import PythonLexer
from pygments.token import Comment, Name, Number, String

CODE_SHINGLE_LENGTH = 6
PROSE_SHINGLE_LENGTH = 4

_LEXER = PythonLexer()
_WORD = re.compile(r"\w+")
# Formulas are dictated by the question, and a pasted image is not text.
_NOT_PROSE = re.compile(r"\$\$.*?\$\$|\$[^$\n]*\$|data:\S+", re.DOTALL)


@dataclass(frozen=True)
class Shingle:
    """A run of normalised tokens, and its span in the original text."""

    key: str
    start: int
    stop: int


@lru_cache(maxsize=4096)  # most cells of a class are the handout's
def extract_code_shingles(source: str) -> tuple[Shingle, ...]:
    """Return the shingles of the code, whatever its names and layout, and those of its comments."""
    code: list[Shingle] = []
    comments: list[Shingle] = []
    parameters: dict[str, str] = {}
    previous, is_signature = "", False
    for start, kind, text in _LEXER.get_tokens_unprocessed(source):
        if kind in Comment or kind in String.Doc:
            comments += _split_words(text, start)
        elif text.strip():
            if text == "def":
                parameters, is_signature = {}, True
            is_signature &= text != ")"
            if is_signature and kind in Name and previous in ("(", ","):
                parameters[text] = f"parameter{len(parameters)}"
            key = text
            if kind in Name and previous != "." and kind not in Name.Builtin:
                key = parameters.get(text, "name")
            elif kind in Number or kind in String:  # each student's variant has its own numbers
                key = "literal"
            if key != "literal" or not code or code[-1].key != key:
                code.append(Shingle(key, start, start + len(text)))
            previous = text
    return (
        *_join_runs(code, CODE_SHINGLE_LENGTH),
        *_join_runs(comments, PROSE_SHINGLE_LENGTH),
    )


def extract_prose_shingles(text: str) -> tuple[Shingle, ...]:
    """Return the shingles of the words, whatever their case and punctuation."""
    words = _split_words(_NOT_PROSE.sub(lambda match: " " * len(match[0]), text), 0)
    return tuple(_join_runs(words, PROSE_SHINGLE_LENGTH))


def _split_words(text: str, offset: int) -> list[Shingle]:
    return [
        Shingle(word[0].casefold(), offset + word.start(), offset + word.end())
        for word in _WORD.finditer(text)
    ]


def _join_runs(tokens: list[Shingle], length: int) -> Iterator[Shingle]:
    keys = [token.key for token in tokens]
    for index in range(len(tokens) - length + 1):
        key = " ".join(keys[index : index + length])
        yield Shingle(key, tokens[index].start, tokens[index + length - 1].stop)
