"""Dual coordinate ascent, which solves a large, sparse problem in a few passes.

Sample i has the multipliers u_i = s_i (q_i − t_i) of ``losses``, and w = −C Σ u_i x_i. At the
optimum, the distribution q_i is the predicted one. Two classes need only m_i, the probability that
q_i gives to the other class. The bias is the multiplier of Σ u_i = 0, and follows the method of
multipliers as in the SVM's ``solvers.coordinate``.
"""

import numpy as np

from ldfcourse._core.csr import CsrRows, get_rows
from ldfcourse._core.jit import jit_reassociate
from ldfcourse._core.prefetch import prefetch_upcoming_rows
from ldfcourse._core.rows import (
    add_row,
    add_to_weight_rows,
    add_weight_rows,
    compute_score,
    compute_squared_norms,
)
from ldfcourse._core.typing import Floats, Indices
from ldfcourse.logistic.objective import Objective, Point

#: The number of epochs grows with the mean of C s_i ‖x_i‖². Above this, Newton's method is faster.
MAX_MEAN_CURVATURE = 30
#: The penalty on the equality constraint, relative to the mean of ‖x_i‖².
RELATIVE_PENALTY = 0.03
MAX_EPOCHS = 40


def solve_by_coordinates(objective: Objective, tol: float) -> tuple[Point, float] | None:
    """Return a point and its duality gap, or None if the problem does not suit this method."""
    Z, labels, weights = objective.Z, objective.loss.labels, objective.loss.weights
    X, C, is_binary = get_rows(Z.X), objective.C * weights, len(objective.shape) == 1
    squared_norms = compute_squared_norms(X)
    if not np.mean(C * squared_norms) <= MAX_MEAN_CURVATURE:
        return None
    penalty = RELATIVE_PENALTY * squared_norms.mean()
    a, m = np.zeros(objective.shape), np.zeros((len(C), *objective.shape[1:]))
    log_totals = np.log(np.bincount(labels, weights))
    if is_binary:
        run_epoch, y, a[0] = _run_epoch, 2.0 * labels - 1, log_totals[1] - log_totals[0]
        factors = -y * weights
    else:  # m holds q − t
        run_epoch, y, a[0] = _run_softmax_epoch, labels, log_totals - log_totals.mean()
        factors = weights
    order, random, previous_estimate = np.arange(len(C)), np.random.default_rng(0), 0.0
    for epoch in range(1, MAX_EPOCHS + 1):
        random.shuffle(order)
        a[0] -= penalty * objective.C * (factors @ m)
        estimate, loss = run_epoch(a, m, X, y, C, squared_norms, penalty, order)
        # The estimate predates each update, so extrapolate it by one epoch.
        predicted_gap = estimate * min(1.0, estimate / (previous_estimate + 1e-300))
        previous_estimate = estimate
        if predicted_gap <= tol * (loss + np.vdot(a[1:], a[1:]) / 2) or epoch == MAX_EPOCHS:
            point = objective.evaluate(a.copy())
            gap = objective.bound_gap(point, np.ascontiguousarray((factors * m.T).T))
            if gap < tol * point.value:
                break
    return point, gap


@jit_reassociate
def _run_epoch(
    a: Floats, m: Floats, X: CsrRows, y: Floats, C: Floats, squared_norms: Floats, penalty: float,
    order: Indices,
) -> tuple[float, float]:  # fmt: skip
    """Update each m_i in ``order``. Return C times the estimated gap and loss."""
    gap = loss = 0.0
    for position, i in enumerate(order):
        prefetch_upcoming_rows(X, order, position, (m, y, C, squared_norms))
        margin = y[i] * compute_score(a, X, i)
        p = 1 / (1 + np.exp(margin))
        # The largest slope of the sigmoid between m_i and p, so that the step cannot overshoot.
        middle = min(max(0.5, min(p, m[i])), max(p, m[i]))
        slope = middle * (1 - middle)
        gap += C[i] * (p - m[i]) ** 2 / (2 * slope + 1e-300)
        loss += C[i] * (p if margin > 0 else 0.5 - margin / 2)
        change = (p - m[i]) / (1 + C[i] * (squared_norms[i] + penalty) * slope)
        step = C[i] * y[i] * change
        bias = a[0] + penalty * step
        add_row(a, step, X, i)
        a[0], m[i] = bias, m[i] + change
    return gap, loss


@jit_reassociate
def _run_softmax_epoch(
    a: Floats, m: Floats, X: CsrRows, labels: Indices, C: Floats, squared_norms: Floats,
    penalty: float, order: Indices,
) -> tuple[float, float]:  # fmt: skip
    """Move each q_i towards the predicted distribution, and return as ``_run_epoch`` does."""
    gap = loss = 0.0
    class_count = a.shape[1]
    p, steps = np.empty(class_count), np.empty(class_count)
    for position, i in enumerate(order):
        prefetch_upcoming_rows(X, order, position, (C, squared_norms))
        for c in range(class_count):
            p[c] = a[0, c]
        add_weight_rows(p, a, X, i)
        top_score, total = p.max(), 0.0
        loss += C[i] * (top_score - p[labels[i]])
        for c in range(class_count):
            p[c] = np.exp(p[c] - top_score)
            total += p[c]
        loss += C[i] * np.log(total)
        square = divergence = 0.0
        for c in range(class_count):
            q = m[i, c] + (c == labels[i])
            steps[c] = p[c] / total - q
            square += steps[c] ** 2
            divergence += steps[c] ** 2 / (max(p[c] / total, q) + 1e-300)
        gap += C[i] * divergence / 2
        # ``divergence`` is at most the entropy's curvature on the way, so this cannot overshoot.
        fraction = divergence / (divergence + C[i] * (squared_norms[i] + penalty) * square + 1e-300)
        for c in range(class_count):
            m[i, c] += fraction * steps[c]
            steps[c] *= -C[i] * fraction
            a[0, c] += penalty * steps[c]
        add_to_weight_rows(a, steps, X, i)
    return gap, loss
