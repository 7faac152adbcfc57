"""Time and peak memory of the models at the usual n and at ten times that.

Each fit runs in a process of its own, so that its peak memory is its own. Needs Linux.
"""

import multiprocessing
import re
import resource
import time
from functools import partial

from benchmarks import svm_data
from ldfcourse import SVM, SVR, OneClassSVM

#: For each workload: the model, its data as a function of n, and its usual n.
WORKLOADS = {
    "SVM, noisy, d = 50": (SVM(kernel="rbf"), partial(svm_data.make_noisy, d=50), 20_000),
    "SVR, Friedman, d = 10": (SVR(), partial(svm_data.make_friedman, d=10), 5000),
    "OneClassSVM, noisy, d = 30": (
        OneClassSVM(nu=0.05),
        partial(svm_data.make_noisy, d=30),
        20_000,
    ),
    "SVM, sparse tf-idf": (SVM(kernel="rbf"), svm_data.load_party_labels, 2000),
}


def measure_fit(name, factor):
    model, make_data, usual_size = WORKLOADS[name]
    X, y = make_data(factor * usual_size, seed=0)
    model.fit(X[:2000], y[:2000])  # loads the compiled code
    start = time.perf_counter()
    model.fit(X, y)
    seconds = time.perf_counter() - start
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return (
        f"| {name} | {len(y):,} | {seconds:.2f} | {megabytes:,.0f} | {model.kkt_violation_:.1e} |"
    )


def print_table(name_pattern):
    names = [name for name in WORKLOADS if re.search(name_pattern, name)]
    print("\n| Workload | n | Fit, s | Peak memory, MB | KKT violation |\n|---|--:|--:|--:|--:|")
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for name in names:
            for factor in (1, 10):
                print(pool.apply(measure_fit, (name, factor)), flush=True)
