"""The integer encodings keep the order of floats."""

import numpy as np
import pytest
from numba import njit

from ldfcourse.svm.ordering import Candidate, from_ordinal, to_ordinal


def encode_and_decode(value):
    return to_ordinal(value), from_ordinal(to_ordinal(value))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("convert", [encode_and_decode, njit(encode_and_decode)], ids=["py", "jit"])
def test_ordinals_sort_like_their_floats(convert, dtype):
    tiny, huge = np.finfo(dtype).smallest_subnormal, np.finfo(dtype).max
    values = np.array([-np.inf, -huge, -1.5, -1, -tiny, 0, tiny, 1, 1.5, np.inf], dtype)
    numbers, decoded = zip(*map(convert, values), strict=True)
    assert list(numbers) == sorted(set(numbers))
    assert list(decoded) == list(values)


def find_best_candidate(scores):
    best = Candidate(scores.dtype.type(0), 0)
    for t in range(len(scores)):
        best = max(best, Candidate(scores[t], t))
    return best.index, best.score


@pytest.mark.parametrize("size", [1, 7, 100, 2**15])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_compiled_candidate_matches_its_python_definition(size, dtype):
    scores = np.random.default_rng(size).integers(-9, 10, size).astype(dtype) / 8  # with ties
    assert njit(find_best_candidate)(scores) == find_best_candidate(scores)
