"""The bank's calculations are solved again with SciPy, SymPy, scikit-learn or the library.

An oracle takes a question's inputs, and returns the expected values under the question's names.
"""

import inspect
import re
from collections import Counter
from itertools import combinations, product

import numpy as np
import pytest
import sympy
from scipy import optimize, special
from sklearn import metrics
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Perceptron, SGDRegressor
from sklearn.preprocessing import PolynomialFeatures
from sklearn.svm import SVC, SVR

from ldfcourse import SVM
from ldfcourse.exams.source import read_exam, read_question
from ldfcourse.exams.typesetting import typeset_versions
from ldfcourse.exams.versions import compute_values, draw_versions, fill_question
from ldfcourse.hyperplanes import signed_samples
from ldfcourse.multiclass import kesler_construction
from tests.publish.sample_book import ROOT

EXAMS = ROOT / "instructor" / "exams"
QUESTIONS = {path.stem: read_question(path) for path in sorted(EXAMS.glob("bank/*.md"))}
CALCULATIONS = [name for name, question in QUESTIONS.items() if question.generator]
SEED_COUNT = 100


def solve_projection(w, w0, x):
    step = np.linalg.lstsq([w], [-w0 - w @ x])[0]
    return {"projection": x + step, "distance": np.linalg.norm(step) * -np.sign(step @ w)}


def solve_margin_run(X, y, margin):
    Z, a = signed_samples(X, y), np.zeros(3)
    while (Z @ a).min() <= margin:
        for z in Z:
            a += z * (a @ z <= margin)
    return {"a": a, "products": Z @ a}


def solve_batch_step(X, y, a):
    def compute_criterion(a):
        return np.maximum(0, -signed_samples(X, y) @ a).sum()

    gradient = optimize.approx_fprime(a, compute_criterion, 2.0**-10)
    return {"criterion": compute_criterion(a), "gradient": gradient, "next_a": a - gradient}


def solve_normal_equations(x, y, b):
    line = np.polynomial.Polynomial.fit(x, y * b, 1).convert()
    margins = y * line(x)
    return {"a": line.coef, "residual": margins - b, "error_count": sum(margins.round(9) <= 0)}


def solve_fisher(positive_mean, negative_mean, scatter):
    # These eight samples have the given means and within-class scatter.
    offsets = np.linalg.cholesky(scatter).T / 2
    X = np.vstack([mean + s * offsets for mean in (negative_mean, positive_mean) for s in (1, -1)])
    w = LinearDiscriminantAnalysis(solver="lsqr").fit(X, [0] * 4 + [1] * 4).coef_[0] / 8

    def compute_criterion(direction):
        negative, positive = (X @ direction).reshape(2, 4)
        return (positive.mean() - negative.mean()) ** 2 / (4 * (positive.var() + negative.var()))

    return {
        "w": w,
        "best_criterion": compute_criterion(w),
        "naive_criterion": compute_criterion(positive_mean - negative_mean),
    }


def solve_lms(X, y, b):
    model = SGDRegressor(penalty=None, learning_rate="constant", eta0=0.1, shuffle=False)
    model.partial_fit(X, y * b)
    return {"second_a": np.append(model.intercept_, model.coef_)}


def solve_step(x, y, b, rho):
    line = np.polynomial.Polynomial.fit(x, y * b, 1).convert()
    residual = y * line(x) - b
    assert (residual + b).min() < 1e-9
    return {"a": line.coef, "residual": residual, "next_b": b + 2 * rho * residual.clip(0)}


def solve_certificate(X, y, inner):
    # The certificate is unique once the other negative sample has no weight.
    bounds = [(0, None if i in (0, 1, 2, inner) else 0) for i in range(5)]
    equations = np.vstack([signed_samples(X, y).T, np.ones(5)])
    result = optimize.linprog(np.zeros(5), A_eq=equations, b_eq=[0, 0, 0, 1], bounds=bounds)
    return {"certificate": result.x}


def solve_line_regions(slopes, biases):
    grid = np.arange(-20.125, 20, 0.25)
    winners = (np.outer(grid, slopes) + biases).argmax(axis=1)
    changes = np.flatnonzero(np.diff(winners))
    return {
        "classes": winners[[*changes, -1]] + 1,
        "boundaries": grid[changes] + 0.125,
        "empty": np.setdiff1d(range(4), winners),
    }


def solve_update(weights, x, label):
    # The update is the two-class update for the most violated row of Kesler's matrix.
    Z = kesler_construction([x] * 3, np.roll([0, 1, 2], -label))[:2]
    updated = (weights.ravel() + Z[(Z @ weights.ravel()).argmin()]).reshape(3, 3)
    return {"next_weights": updated, "next_scores": updated @ [1, *x]}


def solve_problem_sizes(class_count, class_size, feature_count):
    labels = np.repeat(range(class_count), class_size)
    return {
        "pair_count": len(list(combinations(range(class_count), 2))),
        "kesler_shape": kesler_construction(np.ones((len(labels), feature_count)), labels).shape,
    }


def solve_polynomial_size(feature_count, degree, point_count):
    # Points on a circle are separable exactly if the label changes at most twice around it.
    labellings = np.array(list(product([0, 1], repeat=point_count)))
    change_counts = (labellings != np.roll(labellings, 1, axis=1)).sum(axis=1)
    features = PolynomialFeatures(degree).fit(np.ones((1, feature_count)))
    return {
        "monomial_count": features.n_output_features_,
        "dichotomy_count": (change_counts <= 2).sum(),
    }


def solve_conic(A, w, w0):
    centre = np.array(sympy.Matrix(2 * A).solve(sympy.Matrix(-w)), dtype=float).ravel()
    kappa = centre @ A @ centre + w @ centre + w0
    angles = np.linspace(0, np.pi, 20_000)
    directions = np.column_stack([np.cos(angles), np.sin(angles)])
    return {
        "centre": centre,
        "kappa": kappa,
        "eigenvalues": sorted(map(float, sympy.Matrix(A).eigenvals())),
        "squared_distance": 1 / (((directions @ A) * directions).sum(axis=1) / -kappa).max(),
    }


def solve_geometry(x, z, scale, offset):
    augmented = [np.append(np.sqrt(scale) * point, np.sqrt(offset)) for point in (x, z)]
    features = [np.outer(point, point).ravel() for point in augmented]
    t = sympy.Symbol("t")
    return {
        "squared_distance": ((features[0] - features[1]) ** 2).sum(),
        "cosine": metrics.pairwise.cosine_similarity(features)[0, 1],
        "feature_weights": list(map(int, sympy.Poly((scale * t + offset) ** 2).coeffs()[::-1])),
    }


def solve_kernel_perceptron(x, y, query):
    model = Perceptron(shuffle=False).partial_fit(x[:, None] ** 2, y, classes=[-1, 1])
    return {"score": model.decision_function([[query**2]])}


def solve_hard_margin(X, y):
    model = SVM(C=np.inf, tol=1e-10).fit(X, y)
    a = np.append(model.intercept_, model.coef_)
    return {"a": a, "alpha": model.alpha_, "width": model.margin_width_}


def solve_slack(X, y, w, w0, C):
    losses = [metrics.hinge_loss(y, X @ w + w0, sample_weight=row) for row in np.eye(4)]
    return {"slack": losses, "objective": w @ w / 2 + C * sum(losses)}


def solve_smo_step(X, C):
    # With two samples, one step solves the problem, and the dual equals the primal objective.
    model = SVC(kernel="linear", C=C).fit(X, [1, -1])
    w, loss = model.coef_[0], metrics.hinge_loss([1, -1], model.decision_function(X))
    return {"w": w, "dual_objective": w @ w / 2 + 2 * C * loss}


def solve_risks(x, y, w, w0):
    scores = w * x + w0
    losses = metrics.hinge_loss, metrics.mean_squared_error
    return {"risks": [metrics.zero_one_loss(y, np.sign(scores)), *(f(y, scores) for f in losses)]}


def solve_newton(x, y):
    def compute_gradient(a):
        Z = signed_samples(x[:, None], y)
        return -Z.T @ special.expit(-Z @ a)

    gradient = compute_gradient(np.zeros(2))
    hessian = [(compute_gradient(h) - compute_gradient(-h)) / 2e-5 for h in 1e-5 * np.eye(2)]
    return {"gradient": gradient, "next_a": -np.linalg.solve(hessian, gradient)}


def solve_confusion(tn, fp, fn, tp, prevalence_percent):
    labels, counts = ([0, 0, 1, 1], [0, 1, 0, 1]), np.array([tn, fp, fn, tp])
    precision, recall, f1, _ = metrics.precision_recall_fscore_support(
        *labels, average="binary", sample_weight=counts
    )
    class_weights = [(100 - prevalence_percent) / (tn + fp), prevalence_percent / (fn + tp)]
    weights = counts * np.repeat(class_weights, 2)
    new_precision = metrics.precision_score(*labels, sample_weight=weights)
    return {"precision": precision, "recall": recall, "f1": f1, "new_precision": new_precision}


def solve_auc(positive_scores, negative_scores):
    return {"auc": metrics.roc_auc_score([1] * 3 + [0] * 4, [*positive_scores, *negative_scores])}


def solve_threshold(fp_cost, fn_cost, p):
    threshold = optimize.brentq(lambda q: q * fn_cost - (1 - q) * fp_cost, 0, 1)
    assert p > threshold
    return {"threshold": threshold, "costs": np.array([[fp_cost, 0], [0, fn_cost]]) @ [1 - p, p]}


def solve_flattest_line(x, y, epsilon):
    model = SVR(kernel="linear", C=1e3, epsilon=epsilon, tol=1e-9).fit(x[:, None], y)
    u = np.zeros(3)
    u[model.support_] = model.dual_coef_[0]
    return {"w": model.coef_[0], "w0": model.intercept_, "u": u}


def solve_kernel_ridge(x, y, ridge, query):
    model = KernelRidge(ridge, kernel="poly", degree=1, gamma=1, coef0=1).fit(x[:, None], y)
    return {"u": model.dual_coef_, "prediction": model.predict([[query]])}


@pytest.mark.slow
@pytest.mark.parametrize("name", CALCULATIONS)
def test_mark_scheme_agrees_with_oracle(name):
    question, solve = QUESTIONS[name], globals()[f"solve_{name[3:]}"]
    scheme = " ".join(step.text.text for part in question.parts for step in part.steps)
    for seed in range(SEED_COUNT):
        values = compute_values(question, np.random.default_rng(seed))
        inputs = {key: values[key] for key in inspect.signature(solve).parameters}
        for key, expected in solve(**inputs).items():
            assert re.search(rf"<<[^>]*\b{key}\b", scheme), f"{key} is not printed"
            np.testing.assert_allclose(values[key], expected, atol=1e-6, err_msg=f"{key} {seed}")
        filled = fill_question(question, values)
        for step in (step for part in filled.parts for step in part.steps):
            # Rounding noise, unformatted floats and doubled signs would confuse a marker.
            assert not re.search(r"\d\.\d{6}|\de-\d|\d\.0\b|[-+] -|nan\b", step.text.text)


def test_bank_covers_every_chapter_with_calculations_and_other_questions():
    assert len(QUESTIONS) >= 40
    counts = Counter((name[:2], name in CALCULATIONS) for name in QUESTIONS)
    assert set(counts) == set(product([f"{n:02}" for n in range(1, 12)], [False, True]))


@pytest.mark.slow
def test_every_question_can_be_typeset(tmp_path):
    entries = "".join(f"- {question.title.path}\n" for question in QUESTIONS.values())
    (tmp_path / "bank.yml").write_text(f"title: Bank\nminutes: 1\nquestions:\n{entries}")
    exam = read_exam(tmp_path / "bank.yml")
    versions = list(typeset_versions(exam, draw_versions(exam, b"test", 3)))
    assert len({version.paper for version in versions}) == 3


@pytest.mark.parametrize(("name", "points"), [("midterm", 50), ("final", 100)])
def test_sample_exam_allows_the_same_time_for_each_point(name, points):
    exam = read_exam(EXAMS / f"{name}.yml")
    assert sum(pool[0].points for pool in exam.pools) == points
    assert exam.minutes == 1.8 * points
