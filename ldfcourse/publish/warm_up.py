"""Fill numba's cache by fitting each method on small data, in the order of the chapters.

``ldfcourse lab`` runs this module in a background process.
"""

import subprocess
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psutil


@contextmanager
def compile_in_background() -> Iterator[None]:
    """Run this module at a low priority until it finishes or the block ends."""
    command = [sys.executable, "-m", __name__]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL) as process:
        try:
            yield
        finally:
            process.terminate()


def compile_methods() -> None:
    """Call each compiled loop that the chapters use, with the same argument types."""
    import numpy as np

    import ldfcourse as ldf
    from ldfcourse import datasets

    separable, moons, iris = datasets.separable(30), datasets.moons(60), datasets.iris()
    X_digits, y_digits = datasets.digits([3, 8])
    for estimator, (X, y) in [
        (ldf.SVM(kernel="rbf"), iris),  # the introduction and the playground
        (ldf.Perceptron(), separable),
        (ldf.Perceptron(pocket=True, max_iter=5), moons),
        (ldf.Perceptron(rule="batch"), separable),
        (ldf.Relaxation(), separable),
        (ldf.MSEClassifier(), moons),
        (ldf.WidrowHoff(max_iter=5), moons),
        (ldf.HoKashyap(), moons),
        (ldf.LinearMachine(max_iter=5), iris),
        (ldf.KernelPerceptron(), moons),
        (ldf.SVM(C=np.inf), separable),
        (ldf.SVM(), (X_digits, y_digits)),
        (ldf.SVM(kernel="rbf"), (X_digits, y_digits)),
        (ldf.SVM(kernel="poly"), moons),
        (ldf.SVM(solver="smo"), moons),
        (ldf.SVM(), datasets.moons(3000)),
        (ldf.LogisticRegression(), moons),
        (ldf.LogisticRegression(), iris),
        (ldf.LogisticRegression(), (X_digits, y_digits)),
        (ldf.Pegasos(max_iter=5), moons),
        (ldf.SVMCV(), moons),
        (ldf.SVR(), moons),
        (ldf.OneClassSVM(), moons),
    ]:
        estimator.fit(X, y).predict(X)


if __name__ == "__main__":
    with suppress(psutil.Error):
        psutil.Process().nice(psutil.BELOW_NORMAL_PRIORITY_CLASS if psutil.WINDOWS else 10)
    warnings.simplefilter("ignore")  # some of these fits stop before they converge
    with suppress(KeyboardInterrupt):  # the terminal sends Ctrl+C to this process too
        compile_methods()
