"""The kernel base class, and the operations that build kernels from other kernels."""

import copy
from collections.abc import Callable
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse
from sklearn.base import BaseEstimator

from ldfcourse._core.batching import split_into_batches
from ldfcourse._core.objects import check_objects
from ldfcourse._core.typing import Floats
from ldfcourse._core.validation import check_integer, check_matrix, check_number
from ldfcourse.kernels.samples import Samples, is_object_sequence, match_formats

Values = TypeVar("Values", Floats, float)


class Kernel(BaseEstimator):
    """A function k(x, z), evaluated on whole sample matrices.

    To define your own, pass a function of two matrices wherever a kernel is expected, or wrap it
    in :class:`Custom`. A kernel with parameters can instead subclass this or any other kernel, and
    override ``__call__(self, A, B=None)``. Estimators then use that method for every value.

    Your own kernel may take any objects, such as strings, sets or graphs. If X is a list of them,
    A and B are one-dimensional arrays of those objects. If X is sparse, they are ``csr_array``.
    """

    #: Whether a theorem makes every Gram matrix positive semi-definite, so that no test is needed.
    #: A subclass that overrides ``__call__`` does not inherit True, but may declare it.
    always_psd = False
    #: Whether the formula takes rows of a numeric matrix, other objects, or both.
    _sample_kinds = frozenset({"vectors", "objects"})

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        nearest = next(base for base in cls.__mro__ if {"__call__", "always_psd"} & set(vars(base)))
        if "always_psd" not in vars(nearest):
            cls.always_psd = False

    def __call__(self, A: ArrayLike, B: ArrayLike | None = None) -> Floats:
        """Return the matrix of k(a, b) for the rows a of A and b of B (by default, A again)."""
        if self._treats_as_objects(A) or (B is not None and self._treats_as_objects(B)):
            left = check_objects("A", A)
            right = left if B is None else check_objects("B", B)
            self._check_objects("A", left)
            self._check_objects("B", right)
        else:
            left = check_matrix("A", A, sparse=True)
            right = left if B is None else check_matrix("B", B, sparse=True)
            if left.shape[1] != right.shape[1]:
                raise ValueError(
                    f"A has {left.shape[1]} features and B has {right.shape[1]}. "
                    "A kernel compares samples with the same features, one sample per row."
                )
            left, right = match_formats(left, right)
        with np.errstate(over="ignore", invalid="ignore"):
            return check_kernel_values(self._resolve_parameters()._apply_formula(left, right))

    def __add__(self, other: Any) -> "Sum":
        return Sum(self, as_kernel(other))

    def __radd__(self, other: Any) -> "Sum":
        return Sum(as_kernel(other), self)

    def __mul__(self, other: Any) -> "Product":
        return Product(self, as_kernel(other))

    def __rmul__(self, other: Any) -> "Product":
        return Product(as_kernel(other), self)

    def __pow__(self, exponent: int) -> "Power":
        return Power(self, check_integer("A kernel's exponent", exponent, at_least=1))

    # A built-in kernel defines these two methods.

    def _check_parameters(self, X: Samples | None, weights: Floats | None) -> dict[str, Any]:
        """Return the validated parameters, estimating any unset one from the training samples X."""
        return {}

    def _apply_formula(self, A: Samples, B: Samples) -> Floats:
        """Return a new matrix of kernel values, for validated samples and parameters."""
        raise ValueError(
            f"The kernel {type(self).__name__} defines no formula. Override __call__(self, A, "
            "B=None) to return k(a, b) for all rows of A and B, or pass a function of two matrices."
        )

    # The rest of the package calls these.

    def _resolve_parameters(self, X: Samples | None = None, weights: Floats | None = None) -> Self:
        """Return a copy of the same class, with the parameters of ``_check_parameters``."""
        resolved = copy.copy(self)
        resolved.__dict__.update(self._check_parameters(X, weights))
        return resolved

    def _get_sample_kinds(self) -> frozenset[str]:
        """Return the ``_sample_kinds`` that this kernel and all its operands take."""
        return self._sample_kinds.intersection(*(k._get_sample_kinds() for k in self._operands))

    def _treats_as_objects(self, X: Any) -> bool:
        """Return whether X is to be validated as a sequence of objects, and not as a matrix."""
        kinds = self._get_sample_kinds()
        if not kinds:
            raise ValueError(
                f"{self!r} combines a kernel on strings with a kernel on vectors, so no sample "
                "suits both. Write a function that applies each to its part of a sample."
            )
        return "vectors" not in kinds or ("objects" in kinds and is_object_sequence(X))

    def _check_objects(self, name: str, X: Samples) -> None:
        """Raise a ValueError if the formula cannot take one of the objects in X."""
        for operand in self._operands:
            operand._check_objects(name, X)

    @property
    def _operands(self) -> list["Kernel"]:
        return []

    def _compute_matrix(self, A: Samples, B: Samples) -> Floats:
        """Return a new matrix of kernel values, from a subclass's ``__call__`` if it has one."""
        if type(self).__call__ is Kernel.__call__:
            return self._apply_formula(A, B)
        return call_kernel_function(self, A, B)

    def _compute_diagonal(self, X: Samples) -> Floats:
        """Return k(x, x) for each row, without forming the whole Gram matrix."""
        batches = (X[rows] for rows in split_into_batches(X.shape[0], 128))
        return np.concatenate([self._compute_matrix(batch, batch).diagonal() for batch in batches])

    def _has_formula_of(self, base: type["Kernel"]) -> bool:
        """Return whether this is a ``base`` whose values no subclass has redefined."""
        cls = type(self)
        return isinstance(self, base) and all(
            getattr(cls, name, None) is getattr(base, name, None)
            for name in ("__call__", "_apply_formula", "feature_map")
        )


class Constant(Kernel):
    """k(x, z) = value, for a value ≥ 0. A number in a sum or product of kernels becomes one."""

    always_psd = True

    def __init__(self, value: float = 1.0) -> None:
        self.value = value

    def _check_parameters(self, X: Samples | None, weights: Floats | None) -> dict[str, Any]:
        return {"value": check_number("A constant in a kernel", self.value, at_least=0)}

    def _apply_formula(self, A: Samples, B: Samples) -> Floats:
        return np.full((A.shape[0], B.shape[0]), self.value)


class Custom(Kernel):
    """A kernel of your own: ``function(A, B)`` returns k(a, b) for all rows a of A and b of B.

    Estimators call it on blocks of samples, possibly from several threads at once. The samples
    may be any objects: see :class:`Kernel`.
    """

    def __init__(self, function: Callable[[Floats, Floats], ArrayLike]) -> None:
        self.function = function

    def _apply_formula(self, A: Samples, B: Samples) -> Floats:
        return call_kernel_function(self.function, A, B)


class _Combination(Kernel):
    """Two kernels combined entry by entry."""

    _operation: np.ufunc

    def __init__(self, first: Kernel, second: Kernel) -> None:
        self.first = first
        self.second = second

    @property
    def always_psd(self) -> bool:  # type: ignore[override]
        return self.first.always_psd and self.second.always_psd

    @property
    def _operands(self) -> list[Kernel]:
        return [as_kernel(self.first), as_kernel(self.second)]

    def _check_parameters(self, X: Samples | None, weights: Floats | None) -> dict[str, Any]:
        return {
            "first": as_kernel(self.first)._resolve_parameters(X, weights),
            "second": as_kernel(self.second)._resolve_parameters(X, weights),
        }

    def _apply_formula(self, A: Samples, B: Samples) -> Floats:
        K = self.first._compute_matrix(A, B)
        return self._operation(K, self.second._compute_matrix(A, B), out=K)


class Sum(_Combination):
    """k(x, z) = first(x, z) + second(x, z): the concatenation of the two feature vectors."""

    _operation = np.add


class Product(_Combination):
    """k(x, z) = first(x, z) · second(x, z): all products of a feature of each."""

    _operation = np.multiply


class Power(Kernel):
    """k(x, z) = kernel(x, z) ** exponent, for an integer exponent ≥ 1."""

    def __init__(self, kernel: Kernel, exponent: int) -> None:
        self.kernel = kernel
        self.exponent = exponent

    @property
    def always_psd(self) -> bool:  # type: ignore[override]
        return self.kernel.always_psd

    @property
    def _operands(self) -> list[Kernel]:
        return [as_kernel(self.kernel)]

    def _check_parameters(self, X: Samples | None, weights: Floats | None) -> dict[str, Any]:
        return {
            "exponent": check_integer("A kernel's exponent", self.exponent, at_least=1),
            "kernel": as_kernel(self.kernel)._resolve_parameters(X, weights),
        }

    def _apply_formula(self, A: Samples, B: Samples) -> Floats:
        return compute_integer_power(self.kernel._compute_matrix(A, B), self.exponent)


def as_kernel(value: Any) -> Kernel:
    """Convert a kernel, a function of two matrices, or a number ≥ 0 to a ``Kernel``."""
    if isinstance(value, Kernel):
        return value
    if callable(value):
        return Custom(value)
    return Constant(value)._resolve_parameters()


def call_kernel_function(function: Callable[..., ArrayLike], A: Samples, B: Samples) -> Floats:
    """Call a user's kernel function, and return a validated float64 copy of its result."""
    try:
        values: Any = function(A, B)
        K = np.array(values.toarray() if issparse(values) else values, np.float64, order="C")
    except (ValueError, TypeError, IndexError, AttributeError, NotImplementedError) as error:
        raise ValueError(
            f"The kernel function raised {error!r} for A of shape {A.shape} and B of shape "
            f"{B.shape}. {_describe_function_contract(A)}"
        ) from error
    if K.shape != (A.shape[0], B.shape[0]):
        raise ValueError(
            f"The kernel function returned shape {K.shape} for {A.shape[0]} and {B.shape[0]} "
            f"samples. {_describe_function_contract(A)}"
        )
    return check_kernel_values(K)


def compute_integer_power(K: Floats, exponent: int) -> Floats:
    """Raise each entry to ``exponent`` by squaring, many times faster than ``K ** exponent``."""
    if exponent == 1:
        return K
    result = compute_integer_power(K * K, exponent // 2)
    return np.multiply(result, K, out=result) if exponent % 2 else result


def check_kernel_values(values: Values) -> Values:
    """Raise a ValueError if kernel values, or sums of them, are not finite."""
    if not np.isfinite(values).all():
        raise ValueError(
            "The kernel's values are too large for floating point, or NaN. Scale the features "
            "(for example with StandardScaler), or lower the kernel's degree or scale."
        )
    return values


def _describe_function_contract(A: Samples) -> str:
    if A.ndim == 1:
        return (
            "kernel must take two arrays of samples A and B, and return all the values as a matrix "
            "of shape (len(A), len(B)), as in lambda A, B: [[k(a, b) for b in B] for a in A]."
        )
    if issparse(A):
        return (
            "X is sparse, so kernel must take two SciPy csr_array A and B, and return a matrix "
            "with a value for each pair of rows, as in lambda A, B: (1 + (A @ B.T).toarray()) ** 2."
        )
    return (
        "kernel must take two matrices A and B, one sample per row, and return all the values as a "
        "matrix of shape (len(A), len(B)): for example, lambda A, B: (1 + A @ B.T) ** 2."
    )
