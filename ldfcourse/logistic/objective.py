"""The objective F(a) = loss(Za) + ‖w‖²/(2C), and lower bounds on its minimum."""

from functools import partial
from typing import NamedTuple

import numpy as np

from ldfcourse._core.design import DesignMatrix
from ldfcourse._core.typing import Floats
from ldfcourse.logistic.losses import Loss

#: An entry of Zᵀu counts as known to this fraction of its terms' magnitudes. A bound is then exact
#: for features that differ from the given ones by the same fraction.
FEATURE_TOLERANCE = 1e-12
#: With two classes, only a Z this wide and large takes enough products to repay a float32 copy.
FLOAT32_MIN_WIDTH, FLOAT32_MIN_ENTRIES = 200, 2**21


class Point(NamedTuple):
    """The weights a = [w0, w], in one column a class for softmax, and the objective there."""

    a: Floats
    value: float
    scores: Floats
    #: The loss's derivatives with respect to the scores; see ``losses``.
    residuals: Floats
    loss_state: Floats


class Objective:
    """F on one training set."""

    def __init__(self, Z: DesignMatrix, loss: Loss, C: float) -> None:
        self.Z, self.loss, self.C = Z, loss, C
        self.shape = (Z.shape[1], *loss.score_shape)
        #: The second derivative of the penalty for each row of a: 0 for w0, and 1/C for w.
        self.penalty = np.full((Z.shape[1], *(1 for _ in loss.score_shape)), 1 / C)
        self.penalty[0] = 0

    def evaluate(self, a: Floats) -> Point:
        scores = self.Z @ a if a.any() else np.zeros((self.Z.shape[0], *a.shape[1:]))
        residuals, state = np.empty_like(scores), np.empty_like(scores)
        loss = self.Z.sum_blocks(lambda rows: self.loss.evaluate(scores, residuals, state, rows))
        return Point(a, float(loss + self._compute_penalty(a)), scores, residuals, state)

    def multiply_hessian(self, point: Point, direction: Floats, *, is_rough: bool) -> Floats:
        """Return (ZᵀDZ + diag(penalty)) · direction, where D holds the curvatures.

        ``is_rough`` allows float32, which halves the time of dense matrix products.
        """
        state = point.loss_state

        def multiply_block(Z: DesignMatrix, rows: slice) -> Floats:
            changes = np.empty_like(state[rows])
            Z.multiply_rows(rows, direction, changes)
            self.loss.multiply_curvature(state, changes, rows)
            return Z.multiply_rows_transposed(rows, changes)

        Z, is_binary = self.Z, direction.ndim == 1
        is_wide = Z.shape[1] >= FLOAT32_MIN_WIDTH and Z.X.size >= FLOAT32_MIN_ENTRIES
        if is_rough and Z.is_dense and (is_wide or not is_binary):
            Z = Z.in_float32
        if is_binary:
            product = Z.multiply_weighted_gram(state, direction)
        else:
            product = Z.sum_blocks(partial(multiply_block, Z))
        if Z is not self.Z and not np.isfinite(product).all():
            return self.multiply_hessian(point, direction, is_rough=False)
        product += self.penalty * direction
        return product

    def linearize_residuals(self, previous: Point, point: Point) -> Floats:
        """Return the residuals at ``point``, as a first-order expansion at ``previous`` gives them.

        After an exact Newton step they satisfy Zᵀu + penalty · a = 0, so as multipliers they give
        a tight bound however the features are scaled.
        """
        changes = point.scores - previous.scores
        u = self.loss.multiply_curvature(previous.loss_state, changes, slice(None))
        u += previous.residuals
        return u

    def bound_gap(self, point: Point, u: Floats, tolerance: float = 0.0) -> float:
        """Bound the duality gap of ``point`` and the multipliers u, which are made feasible.

        If only rounding may keep the bound above ``tolerance``, one more pass allows for that.
        """
        Z, loss = self.Z, self.loss
        u = loss.make_feasible(u)
        divergence = loss.bound_divergence(u, point.scores, point.residuals, point.loss_state)
        # The rest of the gap is the decrease of the Lagrangian that minimising it over w gives.
        gradient = np.abs(Z.T @ u + self.penalty * point.a)
        is_balanced = gradient[0].max() <= FEATURE_TOLERANCE * np.abs(u).sum()
        decrease = self.C / 2 * float(np.vdot(gradient[1:], gradient[1:]))
        if divergence < tolerance and not decrease <= tolerance:
            excess = np.maximum(gradient - FEATURE_TOLERANCE * Z.sum_absolute_terms(u), 0)[1:]
            decrease = self.C / 2 * float(np.vdot(excess, excess)) if excess.any() else 0.0
        gap = divergence + decrease
        return gap if is_balanced and gap < np.inf else np.inf

    def _compute_penalty(self, a: Floats) -> float:
        return float(np.vdot(a[1:], a[1:])) / (2 * self.C) if self.C < np.inf else 0.0
