import numpy as np
import pytest
from scipy.sparse import random_array
from scipy.spatial.distance import cdist

from ldfcourse._core.parallel import open_worker_pool
from ldfcourse._gram.factory import (
    create_float32_matrix,
    create_kernel_matrix,
    create_rounded_matrix,
)
from ldfcourse._gram.precomputed import wrap_gram
from ldfcourse.kernels import Gaussian, Linear, Polynomial, Sigmoid, fitted_kernel


@pytest.fixture(params=["few", "dense", "sparse", "wide"])
def data(request):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1171, {"few": 2, "wide": 140}.get(request.param, 45)))
    X = X * (rng.random(X.shape) < 0.1) if request.param == "sparse" else X + 1000
    kernel = fitted_kernel(Gaussian(), X)
    return kernel, X, np.exp(-cdist(X, X, "sqeuclidean") / (2 * kernel.sigma**2))


@pytest.mark.parametrize("shape", [(1,), (603,), (602, 1), (601, 3)])
@pytest.mark.parametrize("unit", [1e-60, 1, 1e60])
@pytest.mark.slow
def test_product_lies_within_its_error_bound(data, shape, unit):
    kernel, X, K = data
    weights = unit * np.random.default_rng(1).normal(size=shape)
    expected, absolute_sum = K[:, : shape[0]] @ weights, np.abs(weights).sum()
    for matrix, digits in [
        (create_float32_matrix(kernel, X), 3),
        (create_kernel_matrix(kernel, X), 11),
    ]:
        with open_worker_pool(2) as workers:
            sums, errors = matrix.multiply(matrix.take(slice(shape[0])), weights, workers)
        assert (np.abs(sums - expected) <= errors).all()
        assert errors.max() < absolute_sum * 10.0**-digits


@pytest.mark.parametrize("offset", [0, 1])
def test_float32_polynomial_product_lies_within_its_bound_beyond_the_range_of_float32(offset):
    rng = np.random.default_rng(0)
    X, weights, kernel = (
        rng.normal(size=(300, 30)),
        rng.normal(size=300),
        Polynomial(3, offset, 0.1),
    )
    vectors, X_new = create_float32_matrix(kernel, X), X[:51] * np.logspace(-25, 25, 51)[:, None]
    with open_worker_pool() as workers:
        sums, errors = vectors.with_samples(X_new).multiply(vectors, weights, workers)
    assert (np.abs(sums - kernel(X_new, X) @ weights) <= errors).all()
    assert errors[25] < 0.5


def test_tiled_gram_matrix_equals_the_definition(data):
    kernel, X, K = data
    with open_worker_pool(2) as workers:
        np.testing.assert_allclose(
            create_kernel_matrix(kernel, X).compute_gram(workers), K, atol=1e-13
        )


@pytest.mark.parametrize("is_precomputed", [False, True])
def test_to_float64_follows_nested_takes_to_the_original_samples(data, is_precomputed):
    kernel, X, K = data
    matrix, indices = create_float32_matrix(kernel, X), np.arange(1100, 0, -7)
    with open_worker_pool(2) as workers:
        matrix = wrap_gram(matrix, matrix.compute_gram(workers)) if is_precomputed else matrix
        actual = matrix.take(indices).to_float64(slice(5, 50)).compute_gram(workers)
    np.testing.assert_allclose(actual, K[np.ix_(indices[5:50], indices[5:50])], rtol=0, atol=1e-13)


@pytest.mark.parametrize(
    "kernel", [Linear(), Polynomial(2), Sigmoid(0.1), (2 * Gaussian(3) + Linear()) ** 2], ids=repr
)
def test_kernel_matrix_equals_the_formula(kernel):
    X, description = np.random.default_rng(0).normal(size=(600, 7)), repr(kernel)
    with open_worker_pool(2) as workers:
        actual = create_kernel_matrix(kernel, X).compute_gram(workers)
    np.testing.assert_allclose(actual, kernel(X), rtol=1e-12, atol=1e-12)
    assert repr(kernel) == description


@pytest.mark.parametrize("is_stored", [False, True])
def test_rounded_matrix_errs_by_about_one_rounding(is_stored):
    rng = np.random.default_rng(0)
    X = random_array((403, 2000), density=0.02, format="csr", rng=rng)
    kernel, weights = fitted_kernel(Gaussian(), X), rng.normal(size=403)
    K, matrix = kernel(X.toarray()), create_rounded_matrix(kernel, X)
    with open_worker_pool(2) as workers:
        gram = matrix.compute_gram(workers)
        matrix = wrap_gram(matrix, gram) if is_stored else matrix
        sums, errors = matrix.multiply(matrix, weights, workers)
    assert gram.dtype == np.float32
    np.testing.assert_allclose(gram, K, rtol=6e-8)
    assert (np.abs(sums - K @ weights) <= errors).all()
    assert (errors < 1.3e-7 * K @ np.abs(weights)).all()
