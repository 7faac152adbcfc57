"""The training samples as one ``KernelMatrix``, which all dual problems of a fit share."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy.sparse import issparse

from ldfcourse._core.parallel import WorkerPool, open_worker_pool
from ldfcourse._core.typing import Floats, Indices
from ldfcourse._gram import factory
from ldfcourse._gram.formula import FormulaKernelMatrix
from ldfcourse._gram.loops import multiply_block
from ldfcourse._gram.matrix import KernelMatrix
from ldfcourse._gram.precomputed import wrap_gram
from ldfcourse.kernels import Kernel
from ldfcourse.kernels.samples import Samples
from ldfcourse.svm.definiteness import DeferredPsdProof
from ldfcourse.svm.plan import FitOptions, select_storage
from ldfcourse.svm.solution import RetainedSamples, Solution, merge_indices


class TrainingData:
    """The rows ``indices`` of X (all, for None), stored as ``select_storage`` chooses.

    If ``kernel`` is None, X is a precomputed kernel matrix. Explicit features are centred, unless
    ``has_zero_sum`` is false because the dual's multipliers do not sum to zero.
    """

    kernel_matrix: KernelMatrix
    #: The origin of the explicit features, if ``kernel_matrix`` has any.
    center: Floats | None = None

    def __init__(
        self,
        kernel: Kernel | None,
        X: Samples,
        indices: Indices | None,
        options: FitOptions,
        *,
        has_zero_sum: bool = True,
    ) -> None:
        self.kernel, self.X, self._cache_bytes = kernel, X, options.cache_bytes
        if kernel is None:
            self.kernel_matrix = factory.create_precomputed_matrix(X, indices)
            return
        X = X if indices is None else X[indices]
        feature_count = X.shape[1] if X.ndim == 2 else 0
        storage = select_storage(
            X.shape[0], feature_count, factory.describe_kernel(kernel, X), options, issparse(X)
        )
        if storage == "features":
            matrix = factory.create_feature_matrix(kernel, X, centered=has_zero_sum)
            self.kernel_matrix, self.center = matrix, matrix.center
        elif storage == "gram":
            with open_worker_pool(options.n_jobs) as workers:
                K = FormulaKernelMatrix(kernel, feature_count).compute_gram_of(X, workers)
            self.kernel_matrix = factory.create_precomputed_matrix(np.asarray(K, np.float64))
        elif storage == "rounded":
            rounded = factory.create_rounded_matrix(kernel, X)
            self.kernel_matrix = rounded or factory.create_kernel_matrix(kernel, X)
        else:
            float32 = factory.create_float32_matrix(kernel, X) if storage == "float32" else None
            self.kernel_matrix = float32 or factory.create_kernel_matrix(kernel, X)

    def precompute_gram(self, group_labels: Indices, workers: WorkerPool) -> None:
        """Compute every kernel value now, stored so that each group's samples are contiguous."""
        order = group_labels.argsort(kind="stable")
        matrix = self.kernel_matrix.take(order)
        self.kernel_matrix = wrap_gram(matrix, matrix.compute_gram(workers)).take(order.argsort())

    @cached_property
    def psd_proof(self) -> DeferredPsdProof:
        return DeferredPsdProof(self.kernel, self.X, self._cache_bytes)

    def attach_samples(self, solutions: Sequence[Solution]) -> None:
        """Give the solutions one shared copy of the samples that they need."""
        indices = solutions[0].indices
        if len(solutions) > 1:
            indices = merge_indices(np.concatenate([solution.indices for solution in solutions]))
        X = np.empty((len(indices), 0)) if self.kernel is None else self.X[indices]
        is_untested = any(solution.definiteness.shift is None for solution in solutions)
        proof = self.psd_proof if is_untested else None
        samples = RetainedSamples(self.kernel, self.center, indices, X, proof)
        for solution in solutions:
            solution.samples = samples
            # The rows of a precomputed X are too long to retain, so use them now.
            if self.kernel is None and "scores" not in vars(solution):
                solution.scores = self._compute_precomputed_scores(solution)

    def _compute_precomputed_scores(self, solution: Solution) -> Floats:
        u = solution.u[solution.u != 0]
        return multiply_block(self.X, solution.indices, solution.support, u) + solution.bias
