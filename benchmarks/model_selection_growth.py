"""Time and peak memory of SVMCV at the usual n and at ten times that.

Each search runs in a process of its own, so that its peak memory is its own. Needs Linux.
"""

import multiprocessing
import re
import resource

from sklearn.preprocessing import scale

from benchmarks import svm_data
from benchmarks.harness import time_call
from benchmarks.model_selection import create_search

#: Each search's n and ``cache_size``, which holds its matrices.
SEARCHES = [(1000, 500), (10_000, 1600)]


def measure_search(n, cache_size):
    X, y = svm_data.make_noisy(n, 28, seed=0)
    X = scale(X)
    search = create_search(X, cache_size=cache_size).fit(X[:2000], y[:2000])  # loads compiled code
    seconds, _ = time_call(lambda: search.fit(X, y))
    usage = resource.getrusage(resource.RUSAGE_SELF)
    return f"| {n:,} | {cache_size:,} | {seconds:.1f} | {usage.ru_maxrss / 1024:,.0f} |"


def print_table(name_pattern):
    print("\n| n, with d = 28 | `cache_size` | Search, s | Peak memory, MB |\n|--:|--:|--:|--:|")
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for n, cache_size in SEARCHES:
            if re.search(name_pattern, f"{n:,}"):
                print(pool.apply(measure_search, (n, cache_size)), flush=True)
