"""Newton's method with a backtracking line search, stopped by the duality gap."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ldfcourse._core.design import DesignMatrix
from ldfcourse._core.precision import MACHINE_EPSILON
from ldfcourse._core.typing import Floats
from ldfcourse.logistic.coordinate import solve_by_coordinates
from ldfcourse.logistic.hessian import HessianSolver
from ldfcourse.logistic.losses import create_loss
from ldfcourse.logistic.objective import Objective, Point

#: From this many sparse samples, coordinate ascent comes before Newton's method.
COORDINATE_MIN_SAMPLES = 2000
#: A tall problem starts from the solution for one sample in this many.
SUBSAMPLE_STRIDE = 8
#: That subsample has at least this many rows, and this many for each column of Z.
MIN_SUBSAMPLE_SIZE, MIN_SUBSAMPLE_ROWS_PER_COLUMN = 1000, 10
#: Its solution takes at most this many steps, and ends with one of this relative decrease.
SUBSAMPLE_MAX_ITER, SUBSAMPLE_MIN_DECREASE = 10, 0.02
#: The iteration ends after this many consecutive steps whose decrease is lost in rounding.
MAX_STALLED_STEPS = 5
#: The relative rounding error that the line search allows in the objective.
ROUNDING = 64 * MACHINE_EPSILON


class Iterate(NamedTuple):
    """The state after a Newton step."""

    point: Point
    #: An upper bound on ``point.value`` minus the minimum.
    dual_gap: float
    is_converged: bool


# The book prints this function, so its lines are at most 72 characters long.
def take_newton_step(
    objective: Objective, hessian: HessianSolver, point: Point
) -> Point:  # fmt: skip
    """Solve Hd = −g, then halve the step until F decreases enough."""
    Z, penalty, a = objective.Z, objective.penalty, point.a
    gradient = Z.T @ point.residuals + penalty * a  # residuals: p − t
    direction = hessian.solve(point, -gradient)
    slope = np.vdot(gradient, direction)
    for step in 0.5 ** np.arange(60):
        trial = objective.evaluate(a + step * direction)
        decrease = point.value - trial.value
        if decrease >= -step * slope / 10 - ROUNDING * point.value:
            return trial
    return point


def minimize(objective: Objective, tol: float) -> Iterator[Iterate]:
    """Yield after each step, until the relative gap is at most ``tol`` or progress ends."""
    hessian, lower_bound, stalled_count = HessianSolver(objective, tol), 0.0, 0
    is_large_and_sparse = (
        not objective.Z.is_dense and objective.Z.shape[0] >= COORDINATE_MIN_SAMPLES
    )
    with np.errstate(all="ignore"):
        result = solve_by_coordinates(objective, tol) if is_large_and_sparse else None
        point, gap = result or (_select_start(objective), np.inf)
    if gap < tol * point.value:
        yield Iterate(point, gap, True)
        return
    while stalled_count < MAX_STALLED_STEPS:
        with np.errstate(all="ignore"):  # a trial that overflows fails the line search
            previous, point = point, take_newton_step(objective, hessian, point)
            decrease, tolerance = previous.value - point.value, tol * point.value
            # Each step doubles the number of correct digits, and a small problem's costs little.
            is_polished = not hessian.is_small or decrease <= max(tol**2, ROUNDING) * point.value
            if hessian.may_converge and is_polished:
                u = objective.linearize_residuals(previous, point)
                is_final = decrease <= max(min(tol, 1e-6), ROUNDING) * point.value
                gap = objective.bound_gap(point, u, tolerance if is_final else 0.0)
                lower_bound = max(lower_bound, point.value - gap)
        gap = max(point.value - lower_bound, 0.0)
        is_converged = gap < tolerance
        yield Iterate(point, gap, is_converged)
        if is_converged or point.value < 1e-200 * objective.loss.weights.max():
            return
        stalled_count = stalled_count + 1 if decrease <= ROUNDING * point.value else 0


def _select_start(objective: Objective) -> Point:
    """Return a = 0 or, for a tall problem, the solution for a stratified subsample."""
    Z, labels, weights = objective.Z, objective.loss.labels, objective.loss.weights
    n, width = Z.shape
    if n >= SUBSAMPLE_STRIDE * max(MIN_SUBSAMPLE_SIZE, MIN_SUBSAMPLE_ROWS_PER_COLUMN * width):
        totals = np.bincount(labels, weights)
        strata = [np.flatnonzero(labels == k)[::SUBSAMPLE_STRIDE] for k in range(len(totals))]
        rows = np.concatenate(strata)
        factors = totals / np.bincount(labels[rows], weights[rows])
        loss = create_loss(labels[rows], weights[rows] * factors[labels[rows]])
        design = DesignMatrix(Z.X[rows], Z.workers, int(np.prod(loss.score_shape)))
        point = objective.evaluate(_minimize_roughly(Objective(design, loss, objective.C)))
        if point.value < totals.sum() * np.log(len(totals)):  # the value at a = 0
            return point
    return objective.evaluate(np.zeros(objective.shape))


def _minimize_roughly(objective: Objective) -> Floats:
    hessian, point = HessianSolver(objective, tol=0.0), _select_start(objective)
    for _ in range(SUBSAMPLE_MAX_ITER):
        previous, point = point, take_newton_step(objective, hessian, point)
        if previous.value - point.value <= SUBSAMPLE_MIN_DECREASE * point.value:
            break
    return point.a
