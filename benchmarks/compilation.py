"""The time of a first fit with an empty numba cache, each in a process of its own."""

import os
import re
import subprocess
import sys
import tempfile

#: Each estimator's constructor, and its number of samples.
FITS = [('SVM(kernel="rbf")', 100), ("SVM()", 100), ('SVM(kernel="rbf")', 3000)]
SCRIPT = """
import time
import numpy as np
from ldfcourse import SVM
X = np.random.default_rng(0).normal(size=({sample_count}, 10))
start = time.perf_counter()
{constructor}.fit(X, X[:, 0] > X[:, 1] ** 2 - 1)
print(time.perf_counter() - start)
"""


def print_table(name_pattern):
    print("\n| First fit, with an empty cache | Seconds |\n|---|--:|")
    for constructor, sample_count in FITS:
        if re.search(name_pattern, name := f"`{constructor}`, {sample_count:,}×10"):
            script = SCRIPT.format(constructor=constructor, sample_count=sample_count)
            with tempfile.TemporaryDirectory() as cache_directory:
                environment = os.environ | {"NUMBA_CACHE_DIR": cache_directory}
                output = subprocess.check_output([sys.executable, "-c", script], env=environment)
            print(f"| {name} | {float(output):.1f} |", flush=True)
