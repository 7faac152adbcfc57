"""The choice of solver and storage, on both sides of every threshold."""

import pytest

from ldfcourse._gram.factory import KernelTraits
from ldfcourse.svm.plan import (
    FitOptions,
    ProblemShape,
    select_plan,
    select_storage,
    should_share_gram,
    should_solve_in_parallel,
)


def make_shape(n, d, kind, **fields):
    shape = ProblemShape(n, d, term_count=d, has_explicit_features=kind == "linear")
    return shape._replace(always_psd=kind != "function", **fields)


# fmt: off
@pytest.mark.parametrize(("shape", "options", "expected"), [
    (make_shape(100, 2, "gaussian"), {}, ("smo", 100_000, "never")),
    (make_shape(9000, 2, "gaussian"), {}, ("smo", 4_500_000, "never")),
    (make_shape(9000, 2, "gaussian"), {"max_iter": 7}, ("smo", 7, "never")),
    (make_shape(4000, 2, "gaussian"), {"solver": "qp"}, ("qp", 2_000_000, "never")),
    (make_shape(1100, 10, "linear"), {}, ("smo", 3810, "fallback")),
    (make_shape(1101, 10, "linear"), {}, ("smo", 510, "fallback")),
    (make_shape(1101, 10, "linear"), {"max_iter": 7}, ("smo", 7, "fallback")),
    (make_shape(2000, 10, "linear"), {}, ("smo", 510, "fallback")),
    (make_shape(2001, 10, "linear"), {}, ("smo", 0, "always")),
    (make_shape(2001, 10, "linear"), {"solver": "smo"}, ("smo", 510, "fallback")),
    (make_shape(2001, 10, "linear"), {"solver": "qp"}, ("qp", 510, "fallback")),
    (make_shape(2001, 10, "linear"), {"snapshot_interval": 1}, ("smo", 510, "always")),
    (make_shape(2001, 10, "linear", is_warm_start=True), {}, ("smo", 510, "fallback")),
    (make_shape(2001, 10, "linear", has_zero_sum=False), {}, ("smo", 1_000_500, "never")),
    (make_shape(3200, 200, "linear"), {}, ("smo", 4500, "fallback")),
    (make_shape(3201, 200, "linear"), {}, ("smo", 0, "always")),
    (make_shape(30_000, 1500, "linear"), {}, ("smo", 0, "always")),
    (make_shape(30_000, 1501, "linear"), {}, ("smo", 15_000_000, "never")),
])
def test_solver_stages(shape, options, expected):
    plan = select_plan(shape, FitOptions(**options))
    assert (plan.dual_solver, plan.dual_max_iter, plan.primal) == expected


@pytest.mark.parametrize(("n", "width", "fields", "options", "expected"), [
    (100, 9000, {}, {}, (100_000, 0, "never")),
    (101, 9000, {}, {}, (0, 2000, "never")),
    (101, 9000, {"has_infinite_box": True}, {}, (0, 200, "never")),
    (101, 9000, {}, {"snapshot_interval": 1}, (500, 2000, "never")),
    (101, 9000, {}, {"solver": "smo"}, (100_000, 0, "never")),
    (101, 9000, {"has_explicit_features": False}, {}, (100_000, 0, "never")),
    (2000, 100, {}, {}, (0, 70, "fallback")),
    (2000, 100, {"has_zero_sum": False}, {}, (0, 2000, "never")),
    (3333, 100, {}, {}, (0, 50, "fallback")),
    (3334, 100, {}, {}, (0, 0, "always")),
    (30_000, 1500, {}, {}, (0, 2000, "fallback")),
    (30_000, 1501, {}, {}, (0, 2000, "never")),
])
def test_solver_stages_for_sparse_features(n, width, fields, options, expected):
    shape = make_shape(n, 9, "linear", is_sparse=True, sparse_width=width, **fields)
    plan = select_plan(shape, FitOptions(**options))
    assert (plan.dual_max_iter, plan.coordinate_passes, plan.primal) == expected


@pytest.mark.parametrize(("shape", "options", "max_direct_size", "psd_check_size"), [
    (make_shape(9000, 10, "gaussian"), {}, 1100, 0),
    (make_shape(9000, 50, "gaussian"), {}, 2000, 0),
    (make_shape(9000, 500, "gaussian", term_count=20), {}, 4000, 0),
    (make_shape(2200, 1, "gaussian", term_count=0), {}, 2200, 0),
    (make_shape(2201, 1, "gaussian", term_count=0), {}, 1100, 0),
    (make_shape(9000, 50, "linear"), {}, 1100, 0),
    (make_shape(9000, 500, "linear"), {}, 4000, 0),
    (make_shape(2000, 10, "function"), {}, 2000, 2000),
    (make_shape(2001, 10, "function"), {}, 1100, 2000),
    (make_shape(2000, 10, "function"), {"cache_bytes": 8e6}, 1100, 1000),
    (make_shape(3000, 10, "function"), {"solver": "qp"}, 3000, 3000),
    (make_shape(250, 1, "function", is_stored=True), {}, 250, 250),
    (make_shape(251, 1, "function", is_stored=True), {}, 1100, 99),
    (make_shape(5000, 1, "function", is_stored=True), {}, 1100, 731),
    (make_shape(2000, 1, "function", is_stored=True, has_infinite_box=True), {}, 2000, 2000),
])
def test_block_sizes(shape, options, max_direct_size, psd_check_size):
    plan = select_plan(shape, FitOptions(**options))
    assert (plan.max_direct_size, plan.psd_check_size) == (max_direct_size, psd_check_size)


@pytest.mark.parametrize(("n", "fields", "options", "expected"), [
    (1101, {"is_whole_array": True}, {}, 1101),
    (1100, {"is_whole_array": True}, {}, 0),
    (1101, {}, {}, 0),
    (1101, {"is_whole_array": True}, {"max_iter": 7}, 7),
    (1101, {"is_whole_array": True, "has_infinite_box": True}, {}, 0),
])
def test_initial_direct_steps(n, fields, options, expected):
    plan = select_plan(make_shape(n, 1, "gaussian", **fields), FitOptions(**options))
    assert plan.initial_direct_steps == expected


@pytest.mark.parametrize(("n", "d", "kernel", "options", "expected"), [
    (10**6, 5000, KernelTraits(is_linear=True), {}, "features"),
    (1000, 10, KernelTraits(explicit_feature_count=300), {}, "features"),
    (1000, 10, KernelTraits(explicit_feature_count=301), {}, "float32"),
    (1000, 10, KernelTraits(explicit_feature_count=300), {"cache_bytes": 4e6}, "float32"),
    (10**6, 10, KernelTraits(explicit_feature_count=300), {"cache_bytes": 1e12}, "float32"),
    (5724, 2, KernelTraits(is_user_function=True), {}, "gram"),
    (5725, 2, KernelTraits(is_user_function=True), {}, "float64"),
    (300, 5, KernelTraits(), {}, "float32"),
    (299, 5, KernelTraits(), {}, "float64"),
    (300, 4, KernelTraits(), {}, "float64"),
    (300, 5, KernelTraits(), {"solver": "qp"}, "float64"),
])
def test_storage(n, d, kernel, options, expected):
    assert select_storage(n, d, kernel, FitOptions(**options)) == expected


@pytest.mark.parametrize(("d", "expected"), [(250, "float32"), (251, "rounded")])
def test_storage_of_sparse_samples(d, expected):
    assert select_storage(1000, d, KernelTraits(), FitOptions(), is_sparse=True) == expected


@pytest.mark.parametrize(("shape", "problem_count", "options", "expected"), [
    (make_shape(700, 5, "gaussian"), 3, {"cache_bytes": 8e6}, True),
    (make_shape(710, 5, "gaussian"), 3, {"cache_bytes": 8e6}, False),
    (make_shape(710, 33, "gaussian", item_size=4), 3, {"cache_bytes": 8e6}, True),
    (make_shape(710, 32, "gaussian", item_size=4), 3, {}, False),
    (make_shape(700, 5, "gaussian"), 1, {}, False),
    (make_shape(700, 4, "gaussian"), 3, {}, False),
    (make_shape(700, 5, "linear"), 3, {}, False),
    (make_shape(700, 5, "gaussian"), 3, {"solver": "qp"}, False),
])
def test_shared_gram_matrix(shape, problem_count, options, expected):
    assert should_share_gram(shape, problem_count, FitOptions(**options)) is expected


@pytest.mark.parametrize(("sizes", "options", "expected"), [
    ([10, 300], {}, True),
    ([10, 299], {}, False),
    ([10, 3000], {}, True),
    ([10, 3001], {}, False),
    ([500], {}, False),
    ([10, 1000], {"cache_bytes": 15e6}, False),
    ([10, 1000], {"snapshot_interval": 1}, False),
])
def test_parallel_pairs(sizes, options, expected):
    assert should_solve_in_parallel(sizes, 2, FitOptions(**options)) is expected
# fmt: on


@pytest.mark.parametrize(("n", "expected"), [(100, 1e-10), (101, 7e-4)])
def test_small_problems_target_rounding_level(n, expected):
    plan = select_plan(make_shape(n, 2, "gaussian"), FitOptions())
    assert plan.target_violation == pytest.approx(expected, abs=0)
