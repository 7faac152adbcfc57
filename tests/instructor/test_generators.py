"""Each assignment's generator is solved here with SciPy and NumPy, over many seeds.

A solver asserts what makes a draw fit for paper and of even difficulty, and returns the answer.
"""

import importlib
import json
import pkgutil
from collections import Counter
from fractions import Fraction

import numpy as np
import pytest
from scipy.optimize import linprog, nnls

from instructor import generators
from instructor.generators.sampling import redraw_rejected

GENERATOR_BY_NAME = {
    name: function
    for module in pkgutil.iter_modules(generators.__path__)
    for name, function in vars(
        importlib.import_module(f"{generators.__name__}.{module.name}")
    ).items()
    if name.startswith("draw_")
}
SEED_COUNT = 1000


def stack_rows(X, y):
    return y[:, None] * np.column_stack([np.ones(len(y)), X])


def assert_fractions(values, max_denominator):
    for value in np.ravel(values):
        assert abs(Fraction(value).limit_denominator(max_denominator) - value) < 1e-8


def solve_line_points(points):
    a = np.linalg.solve(points, [1, 1])
    assert abs(a).min() > 0.01
    return a


def solve_margin_run(X, y, margin):
    Z, path, products = stack_rows(X, y), [np.zeros(3)], []
    for z in np.tile(Z, (10, 1)):
        products.append(path[-1] @ z)
        if products[-1] <= margin:
            path.append(path[-1] + z)
    assert len(path) == 6
    assert margin in products
    assert min(products[9:]) > margin
    return path


def solve_mistake_bound(X, y, margin, separator):
    Z = stack_rows(X, y)
    gamma = (Z @ separator).min() / np.linalg.norm(separator)
    assert 0.2 < gamma < 1
    return [(Z**2).sum(axis=1).max(), gamma**2]


def solve_normal_equations(x, y, b):
    a, residual, rank, _ = np.linalg.lstsq(stack_rows(x, y), b)
    assert rank == 2
    assert residual > 1e-3
    assert_fractions(100 * a, 1)
    return a


def solve_minimum_norm(x, positive_count, negative_count, margin):
    y = np.repeat([1, -1], [positive_count, negative_count])
    a = np.linalg.pinv(stack_rows(np.full(len(y), x), y), 1e-9) @ np.full(len(y), margin)
    assert abs(a).min() > 0.0199
    assert_fractions(a, 300)
    return a


def solve_ho_kashyap_step(x, y, b, rho):
    Z = stack_rows(x, y)
    e = Z @ np.linalg.pinv(Z) @ b - b
    assert sorted(np.sign(e.round(9))) == [-1, -1, -1, 1]
    assert_fractions(100 * e, 1)
    return [e, b + rho * (e + abs(e))]


def solve_overlapping_hulls(X, y):
    Z, certificates = stack_rows(X, y), []
    for omitted in (3, 4):
        kept = np.arange(5) != omitted
        weights = np.zeros(5)
        weights[kept] = np.linalg.solve(np.vstack([Z[kept].T, np.ones(4)]), [0, 0, 0, 1])
        if weights[kept].min() > 1e-9:
            certificates.append(weights)
    assert len(certificates) == 1
    assert_fractions(certificates, 300)
    return certificates


def solve_line_regions(slopes, biases):
    grid = np.arange(-20.125, 20, 0.25)
    winners = (np.outer(grid, slopes) + biases).argmax(axis=1)
    changes = np.flatnonzero(np.diff(winners))
    assert len(changes) == 2
    boundaries = grid[changes] + 0.125
    scores = np.outer(boundaries, slopes) + biases
    assert (scores == scores.max(axis=1, keepdims=True)).sum() == 4
    return [*winners[changes], winners[-1], *boundaries]


def solve_cubic_region(roots):
    assert (np.diff(roots) > 0).all()
    assert np.poly(roots).all()
    assert abs(np.poly(roots)).max() <= 400
    return np.poly(roots)


def solve_conic(A, w, w0):
    eigenvalues, centre = np.linalg.eigvalsh(A), np.linalg.solve(2 * A, -w)
    kappa = centre @ A @ centre + w @ centre + w0
    assert eigenvalues[0] < 0 < eigenvalues[1]
    answer = [*eigenvalues, *centre, kappa, (-kappa / eigenvalues).max()]
    assert_fractions(answer, 1)
    return answer


def solve_kernel_geometry(x, z, scale, offset):
    K = (scale * np.array([x, z]) @ np.array([x, z]).T + offset) ** 2
    assert 0 < K.min() <= K.max() <= 900
    return [K[0, 1], [1, -1] @ K @ [1, -1], K[0, 1] / np.sqrt(K[0, 0] * K[1, 1])]


def solve_truncated_parabola(height, required_point):
    points = required_point + np.array([-1, 0, 1]) * np.sqrt(height) / 2
    K = np.maximum(0, height - np.subtract.outer(points, points) ** 2)
    assert [2, -3, 2] @ K @ [2, -3, 2] < 0
    assert_fractions(points, 1)
    return points


def solve_hard_margin(X, y):
    """Return a and α. Non-negative least squares gives the nearest points of the convex hulls."""
    pairs = [(i, j) for i in (2, 3) for j in (0, 1)]
    differences = np.array([X[i] - X[j] for i, j in pairs])
    weights, _ = nnls(np.vstack([differences.T, np.ones(4)]), [0, 0, 1])
    nearest = weights @ differences / weights.sum()
    w = 2 * nearest / (nearest @ nearest)
    a = np.array([1 - (X[2:] @ w).min(), *w])
    Z = stack_rows(X, y)
    is_support = abs(Z @ a - 1) < 1e-9
    alpha = np.zeros(4)
    alpha[is_support] = np.linalg.solve(Z[is_support].T, [0, *w])
    assert (Z @ a).min() > 1 - 1e-9
    assert (alpha > 1e-3).sum() == 3
    assert abs(a).min() > 1e-3
    assert_fractions(100 * a, 1)
    assert_fractions(alpha, 400)
    return a, alpha


def solve_maximum_margin(X, y):
    return solve_hard_margin(X, y)[0]


def solve_multipliers(X, y):
    return solve_hard_margin(X, y)[1]


def solve_empirical_risks(x, y, w, w0):
    v = y * (w * x + w0)
    assert np.histogram(v, [-np.inf, -1e-9, 1e-9, 0.99, 1.01, np.inf])[0][[0, 2, 4]].all()
    assert v.all()
    risks = np.mean([v <= 0, np.maximum(0, 1 - v), (1 - v) ** 2], axis=1)
    assert_fractions(100 * risks, 1)
    return risks


def solve_population_minimisers(p, squared_target, hinge_target, base):
    scores = [
        squared_target * (2 * p - 1),
        hinge_target * np.sign(2 * p - 1),
        np.log(p / (1 - p)) / np.log(base),
    ]
    assert_fractions(scores, 10)
    assert all(scores)
    return scores


def solve_confusion_matrix(tn, fp, fn, tp, prevalence_percent):
    assert tn + fp + fn + tp == 1000
    assert 10 * prevalence_percent < tp + fn < 200
    assert abs(tp / (tp + fp) - tp / (tp + fn)) > 0.09
    return np.round([tp / (tp + fp), tp / (tp + fn)], 2)


def solve_flattest_line(x, y, epsilon):
    design, direction = np.column_stack([np.ones(3), x]), np.sign(y[2] - y[0])
    a = linprog(
        [0, direction],
        np.vstack([design, -design]),
        np.concatenate([y + epsilon, epsilon - y]),
        bounds=(None, None),
    ).x
    assert a[1] * direction > 0.01
    assert (abs(y - design @ a) > epsilon - 1e-9).tolist() == [True, False, True]
    assert_fractions(100 * a, 1)
    return a


ASSIGNMENT_SOLVERS = [
    solve_line_points,
    solve_margin_run,
    solve_mistake_bound,
    solve_normal_equations,
    solve_minimum_norm,
    solve_ho_kashyap_step,
    solve_overlapping_hulls,
    solve_line_regions,
    solve_cubic_region,
    solve_conic,
    solve_kernel_geometry,
    solve_truncated_parabola,
    solve_maximum_margin,
    solve_multipliers,
    solve_empirical_risks,
    solve_population_minimisers,
    solve_confusion_matrix,
    solve_flattest_line,
]


@pytest.mark.slow
@pytest.mark.parametrize("solve", ASSIGNMENT_SOLVERS)
def test_draws_are_fit_for_paper_and_rarely_share_an_answer(solve):
    draw = GENERATOR_BY_NAME[solve.__name__.replace("solve_", "draw_")]
    answer_counts = Counter()
    for seed in range(SEED_COUNT):
        inputs = draw(np.random.default_rng(seed))
        answer = solve(**{name: np.array(value) for name, value in inputs.items()})
        answer_counts[tuple(np.round(answer, 6).ravel())] += 1
    equal_pairs = sum(count * (count - 1) for count in answer_counts.values())
    assert equal_pairs / (SEED_COUNT * (SEED_COUNT - 1)) < 1 / 500


@pytest.mark.parametrize("draw", GENERATOR_BY_NAME.values())
def test_draw_is_reproducible_json(draw):
    first, second = (draw(np.random.default_rng(7)) for _ in range(2))
    assert json.loads(json.dumps(first)) == second


def test_generator_that_rejects_every_draw_raises():
    def draw_nothing(rng):
        return None

    with pytest.raises(RuntimeError, match="draw_nothing rejected 100000 draws"):
        redraw_rejected(draw_nothing)(np.random.default_rng(0))
