"""Compare the notebooks of one assignment, and mark the passages that each pair shares."""

from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

from ldfcourse.grading.model.assignment import Assignment
from ldfcourse.grading.similarity.pairs import find_matches
from ldfcourse.grading.similarity.shingles import (
    Shingle,
    extract_code_shingles,
    extract_prose_shingles,
)

Extractor = Callable[[str], tuple[Shingle, ...]]
#: For each kind of text: its shingles, and the least shared weight and overlap that are listed.
CRITERIA: dict[str, tuple[Extractor, float, float]] = {
    "code": (extract_code_shingles, 50, 0.3),
    "prose": (extract_prose_shingles, 12, 0.15),
}


@dataclass(frozen=True)
class SimilarPair:
    """Two students, by index, whose code or prose is unusually alike."""

    kind: str
    indices: tuple[int, int]
    overlap: float
    shingles: Set[str]
    texts: tuple[Sequence[str], Sequence[str]]

    @cached_property
    def passages(self) -> list[list[list[tuple[str, bool]]]]:
        """For each student, the cells with shared text, as runs of (text, whether it is shared)."""
        extract = CRITERIA[self.kind][0]
        marked = [[_mark_shared(t, extract, self.shingles) for t in own] for own in self.texts]
        return [[runs for runs in own if any(shared for _, shared in runs)] for own in marked]


def find_similar_pairs(
    assignment: Assignment, kind: str, texts: Sequence[Sequence[str]]
) -> list[SimilarPair]:
    """Compare the students' ``texts`` of one ``kind``, ignoring whatever the handout contains."""
    extract, min_weight, min_overlap = CRITERIA[kind]
    handout = {shingle.key for cell in assignment.cells for shingle in extract(cell.source)}
    documents = [
        {shingle.key for text in own for shingle in extract(text)} - handout for own in texts
    ]
    return [
        SimilarPair(
            kind, (m.first, m.second), m.overlap, m.shingles, (texts[m.first], texts[m.second])
        )
        for m in find_matches(documents, min_weight, min_overlap)
    ]


def _mark_shared(text: str, extract: Extractor, keys: Set[str]) -> list[tuple[str, bool]]:
    is_shared = [False] * len(text)
    for shingle in extract(text):
        if shingle.key in keys:
            is_shared[shingle.start : shingle.stop] = [True] * (shingle.stop - shingle.start)
    runs = groupby(zip(text, is_shared, strict=True), key=lambda pair: pair[1])
    return [("".join(character for character, _ in run), shared) for shared, run in runs]
