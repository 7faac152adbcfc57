"""Select the pairs of documents that share many shingles which few others have."""

from collections import Counter
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass

from datasketch import MinHash, MinHashLSH

# Two fingerprints are compared if they agree on one of 96 bands of 2 hashes. That finds a pair
# with a Jaccard similarity of 0.2 with probability 1 − (1 − 0.2²)⁹⁶ = 0.98.
BAND_COUNT, BAND_SIZE = 96, 2


@dataclass(frozen=True)
class Match:
    """Two documents, by index, and the rare shingles that they share."""

    first: int
    second: int
    shingles: Set[str]
    #: The shared weight, as a fraction of the weight of the shorter document.
    overlap: float
    weight: float


def find_matches(
    documents: Sequence[Set[str]], min_weight: float, min_overlap: float
) -> list[Match]:
    """Return the matches that reach both thresholds, strongest first.

    A shingle that ``m`` documents have weighs ``1 / sqrt(m − 1)``, so that an idiom counts for
    less than a phrase that only two students wrote. One that most documents have is ignored.
    """
    counts = Counter(shingle for document in documents for shingle in document)
    max_count = max(len(documents) / 2, 2)
    weights = {s: max(count - 1, 1) ** -0.5 for s, count in counts.items() if count <= max_count}
    totals = [sum(weights.get(shingle, 0) for shingle in document) for document in documents]
    # A shingle that occurs once cannot be shared, and would only dilute the fingerprint.
    candidates = [{s for s in document if counts[s] > 1 and s in weights} for document in documents]
    eligible = {
        index: shingles
        for index, shingles in enumerate(candidates)
        if sum(map(weights.__getitem__, shingles)) >= min_weight
    }
    matches = []
    for first, second in _find_candidate_pairs(eligible):
        shared = candidates[first] & candidates[second]
        weight = round(sum(map(weights.__getitem__, shared)), 6)  # whatever the set's order
        overlap = weight / min(totals[first], totals[second])
        if weight >= min_weight and overlap >= min_overlap:
            matches.append(Match(first, second, shared, overlap, weight))
    return sorted(matches, key=lambda match: (-match.weight, match.first, match.second))


def _find_candidate_pairs(documents: dict[int, set[str]]) -> Iterator[tuple[int, int]]:
    hash_count = BAND_COUNT * BAND_SIZE
    index = MinHashLSH(num_perm=hash_count, params=(BAND_COUNT, BAND_SIZE))
    encoded = ([shingle.encode() for shingle in document] for document in documents.values())
    fingerprints = MinHash.generator(encoded, num_perm=hash_count)
    for second, fingerprint in zip(documents, fingerprints, strict=True):
        yield from ((first, second) for first in index.query(fingerprint))
        index.insert(second, fingerprint)
