"""SMO in float32 keeps u feasible in float64, and agrees with SMO in float64."""

import numpy as np
import pytest

from ldfcourse import SVM
from ldfcourse.kernels import Gaussian
from ldfcourse.svm.solvers import smo
from ldfcourse.svm.solvers.increment import Float32Increment
from tests.svm.helpers import make_noisy_data


@pytest.mark.parametrize("unit", [1e-60, 1.0, 1e60])
@pytest.mark.parametrize("C", [1e-3, 0.7, 300])
def test_float32_steps_reach_the_float64_solution(C, unit):
    X, labels = make_noisy_data(200, 8)
    K, y = Gaussian(3.0)(X), np.where(labels > 0, 1.0, -1.0)
    penalties = C * np.random.default_rng(0).uniform(0.1, 1, len(y))
    lower, upper = unit * np.minimum(penalties * y, 0), unit * np.maximum(penalties * y, 0)
    u, r = np.zeros(len(y)), unit * y
    increment = Float32Increment(u, r, lower, upper, unit)
    assert increment.run_smo(K.astype(np.float32), 1e-4 * unit, 10**6) < 10**6

    assert ((lower <= u) & (u <= upper)).all()
    assert abs(u.sum()) <= 1e-14 * np.abs(u).sum()
    expected, _, _ = smo.solve_dual(K, y, penalties, tol=1e-9)
    np.testing.assert_allclose(K @ u / unit, K @ expected, atol=5e-3)
    np.testing.assert_allclose(r / unit, y - K @ u / unit, atol=1e-3)


def test_last_snapshot_of_a_float32_fit_equals_fit():
    X, y = make_noisy_data(400, 12)
    *_, last = SVM(C=10, kernel="rbf").steps(X, y, every=97)
    np.testing.assert_array_equal(last.alpha_, SVM(C=10, kernel="rbf").fit(X, y).alpha_)
