"""The validation of samples that every estimator with a ``kernel`` parameter shares."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import issparse
from sklearn.utils import Tags

from ldfcourse._core.base import BatchedEstimator, Target
from ldfcourse._core.objects import check_objects, is_text_column
from ldfcourse.kernels.algebra import as_kernel
from ldfcourse.kernels.parameter import KernelParameterMixin
from ldfcourse.kernels.samples import Samples


class KernelEstimator(KernelParameterMixin, BatchedEstimator):
    """Takes a dense matrix, a sparse one or, if its kernel does, a sequence of any objects."""

    kernel_: Any
    _accepts_sparse = _detects_nonfinite_samples = True

    def _treats_as_objects(self, X: Any) -> bool:
        is_instance = callable(self.kernel) and not isinstance(self.kernel, type)
        return is_instance and as_kernel(self.kernel)._treats_as_objects(X)

    def _check_samples_and_target(
        self, X: ArrayLike, check_table: Callable[[Any], tuple[Samples, Target]]
    ) -> tuple[Samples, Target]:
        """Return ``check_table(X)``. For objects, it sees a placeholder with as many rows."""
        self._is_fitted_on_objects = self._treats_as_objects(X)
        if not self._is_fitted_on_objects:
            if self._is_precomputed() and issparse(X):
                raise TypeError(
                    'With kernel="precomputed", X must be a dense Gram matrix; got sparse input. '
                    "Pass X.toarray(), or pass the samples with their kernel."
                )
            if is_text_column(X):
                raise ValueError(
                    f"X is a list of text, but kernel={self.kernel!r} takes vectors. Use a string "
                    "kernel such as kernels.Spectrum(), or vectorise X with TfidfVectorizer."
                )
            return check_table(X)
        samples, target = self._check_objects_and_target(X, check_table)
        as_kernel(self.kernel)._check_objects("X", samples)
        return samples, target

    def _count_outputs(self) -> int:
        """Return the number of float64 values that the scores of one sample need."""
        return 2

    def _count_values_per_sample(self) -> int:
        # A batch of wide samples must still give every thread several tiles, so it may be larger.
        return self._count_outputs() + self.n_features_in_ // 4

    def _map_batches(
        self, function: Callable[[Samples], NDArray[Any]], X: ArrayLike, output_width: int = 0
    ) -> NDArray[Any]:
        if self._is_fitted_on_objects:
            samples = check_objects("X", X)
            self.kernel_._check_objects("X", samples)
            return self._map_object_batches(function, samples, self._count_outputs() + output_width)
        if issparse(X) and "n_features_in_" in vars(self):
            # The base class discounts every feature of a sparse row, and fewer may be counted.
            dense_count = self._count_outputs() + self.n_features_in_
            output_width += max(0, dense_count - self._count_values_per_sample())
        try:
            return super()._map_batches(function, X, output_width)
        except ValueError as error:
            if vars(self).get("kernel_") != "precomputed":
                raise
            shape, train_count = np.shape(X), self.n_features_in_
            if len(shape) != 2 or shape[1] == train_count:
                raise
            raise ValueError(
                f'{error} With kernel="precomputed", X must hold the kernel values between the new '
                f"samples and the training samples: kernel(X_new, X_train), of shape "
                f"({shape[0]}, {train_count})."
            ) from None

    def _is_precomputed(self) -> bool:
        return isinstance(self.kernel, str) and self.kernel == "precomputed"

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self._is_precomputed()
        tags.input_tags.sparse = not self._is_precomputed()
        return tags
