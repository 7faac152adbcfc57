"""Every choice of solver and of kernel storage, as pure functions of sizes and options.

The solver thresholds are stated only here; ``_gram`` has its own for computing kernel values.
Below, n is the number of multipliers in one dual problem, and d is the number of values stored for
each sample.
"""

from typing import Literal, NamedTuple

from ldfcourse._gram.factory import KernelTraits
from ldfcourse.kernels.standard import DIFFERENCES_MAX_FEATURES, MAX_FEATURE_MAP_SIZE
from ldfcourse.svm.solvers.options import compute_max_gram_size

#: The values of ``FitOptions.solver``.
SOLVER_CHOICES = ("auto", "smo", "qp")
#: Up to this n, the problem is solved to rounding level whatever the tolerance.
EXACT_MAX_SAMPLES = 100
#: An SMO step scans every multiplier, which is cheaper than decomposition up to this n.
DIRECT_MAX_SAMPLES = 1100
#: The primal solver factorises d×d matrices.
PRIMAL_MAX_FEATURES = 1500
#: Above this n and 16d, SMO from u = 0 almost never finishes before the primal solver would.
PRIMAL_MIN_SAMPLES = 2000
#: Coordinate descent's full passes before SMO takes over; a tenth of it if the box is infinite.
COORDINATE_MAX_PASSES = 2000
#: Coordinate descent rarely finishes a tall problem in fewer passes.
COORDINATE_MIN_PASSES = 50
#: The QP solver factorises n×n matrices.
QP_MAX_SAMPLES = 4000
#: The largest block that SMO tests for positive semi-definiteness during a fit.
PSD_CHECK_MAX_SAMPLES = 2000
#: The size of the blocks in which every sample of a larger problem is tested.
PSD_BLOCK_SIZE = 250
#: With stored kernel values a fit is so short that a whole matrix is tested only up to this n.
#: Beyond it, the blocks have 100 samples and the largest 2.5 n^(2/3), whose cost grows like n².
STORED_PSD_CHECK_MAX_SAMPLES = 250
#: A polynomial kernel with at most this many features is treated as a linear kernel on them.
POLYNOMIAL_MAX_FEATURES = 300
#: Below this many samples, float32 saves less time than its error bounds cost.
FLOAT32_MIN_SAMPLES = 300
#: Above this many products, reading a float32 kernel value from memory beats computing it.
SHARED_FLOAT32_MIN_TERMS = 32
#: The range of n in which a thread per problem is faster than sharing each problem's tiles.
PARALLEL_MIN_SAMPLES, PARALLEL_MAX_SAMPLES = 300, 3000


class FitOptions(NamedTuple):
    """The user's settings."""

    solver: str = "auto"
    tol: float = 1e-3
    max_iter: int | None = None
    cache_bytes: float = 500 * 2**20
    #: For ``steps``: the number of pair updates between snapshots.
    snapshot_interval: int | None = None
    n_jobs: int | None = None


class ProblemShape(NamedTuple):
    """What the choice of solver depends on."""

    sample_count: int
    #: d. It is 1 for a precomputed matrix.
    feature_count: int
    #: The number of products in one kernel value.
    term_count: int
    #: The bytes in one kernel value.
    item_size: int = 8
    has_explicit_features: bool = False
    always_psd: bool = True
    #: Whether the constraint is Σu = 0, as the primal solver requires.
    has_zero_sum: bool = True
    is_warm_start: bool = False
    is_sparse: bool = False
    #: Whether K is the user's precomputed matrix, or holds all values of the user's function.
    is_stored: bool = False
    #: Whether K is in memory as one array, so that SMO can run on it without a copy.
    is_whole_array: bool = False
    #: The number of columns of sparse samples, whose d counts only the non-zeros.
    sparse_width: int = 0
    has_infinite_box: bool = False
    #: ``DualProblem.scale``.
    scale: float = 1.0


class SolverPlan(NamedTuple):
    """The stages that ``solve`` runs for one dual problem."""

    dual_solver: Literal["smo", "qp"]
    #: The dual solver's iterations before the primal solver's turn. 0 skips it.
    dual_max_iter: int
    #: The passes of coordinate descent, which comes next and starts afresh. 0 skips it.
    coordinate_passes: int
    #: "fallback" runs the primal solver only if those have not finished.
    primal: Literal["never", "fallback", "always"]
    accepts_warm_start: bool
    #: The limit on the dual solver's iterations in all stages together.
    max_iter: int
    #: The KKT violation to aim for.
    target_violation: float
    #: SMO runs on a whole Gram matrix up to this size, and decomposes larger problems.
    max_direct_size: int
    #: The steps that SMO takes on the whole matrix before it decomposes the problem.
    initial_direct_steps: int
    #: The largest block to test for positive semi-definiteness: 0 for none, n for all of K.
    psd_check_size: int
    #: If that is not all of K, every sample is also tested in a block of about this size.
    psd_block_size: int


def select_plan(shape: ProblemShape, options: FitOptions) -> SolverPlan:
    """Choose the solvers for one dual problem."""
    n, d = shape.sample_count, shape.feature_count
    is_qp = options.solver == "qp"
    if is_qp and n > QP_MAX_SAMPLES:
        raise ValueError(
            f'solver="qp" takes at most {QP_MAX_SAMPLES:,} samples in one dual problem, since it '
            f'factorises n×n matrices; got {n:,}. Use solver="smo" or "auto".'
        )

    max_iter = dual_max_iter = options.max_iter or max(100_000, 500 * n)
    primal: Literal["never", "fallback", "always"] = "never"
    has_dense_features = shape.has_explicit_features and not shape.is_sparse
    width = shape.sparse_width or d
    if shape.has_explicit_features and shape.has_zero_sum and width <= PRIMAL_MAX_FEATURES:
        # 500 + d²/10 steps take about as long as the primal solver; 3n more finish a typical
        # problem that needs no decomposition.
        dual_max_iter = min(
            max_iter, 500 + width**2 // 10 + (3 * n if n <= DIRECT_MAX_SAMPLES else 0)
        )
        primal = "fallback"
        has_many_samples_per_feature = n > max(PRIMAL_MIN_SAMPLES, 16 * width)
        if has_many_samples_per_feature and options.solver == "auto" and not shape.is_warm_start:
            # ``steps`` shows pair updates first, but must end with the same model as ``fit``.
            primal, dual_max_iter = "always", dual_max_iter if options.snapshot_interval else 0

    coordinate_passes = 0
    has_sparse_features = shape.has_explicit_features and shape.is_sparse
    if has_sparse_features and options.solver == "auto" and n > EXACT_MAX_SAMPLES:
        passes = COORDINATE_MAX_PASSES // (10 if shape.has_infinite_box else 1)
        if primal != "never":  # the primal solver takes about as long as this many passes
            passes = min(passes, 20 + width**3 // (n * (d + 1)))
        if primal != "always" or passes >= COORDINATE_MIN_PASSES:
            coordinate_passes, primal = passes, "never" if primal == "never" else "fallback"
            dual_max_iter = min(max_iter, 500) if options.snapshot_interval else 0

    # Decomposition copies samples (worth it above n = 8d) and, without explicit features,
    # recomputes kernel values (worth it above n = 40 term_count).
    recomputation_cost = 0 if has_dense_features else 40 * shape.term_count
    max_gram_size = compute_max_gram_size(options.cache_bytes, shape.item_size)
    max_direct_size = max(DIRECT_MAX_SAMPLES, 8 * d, recomputation_cost)
    if shape.term_count == 0 and n <= 2 * DIRECT_MAX_SAMPLES:
        max_direct_size = n  # the values are stored, and working sets would only copy them again

    psd_check_size, psd_block_size = 0, PSD_BLOCK_SIZE
    if not shape.always_psd:
        psd_check_size = n if is_qp else min(n, PSD_CHECK_MAX_SAMPLES, max_gram_size)
        is_strict = is_qp or shape.has_infinite_box  # negative curvature is an error for these
        if shape.is_stored and n > STORED_PSD_CHECK_MAX_SAMPLES and not is_strict:
            psd_check_size, psd_block_size = min(psd_check_size, int(2.5 * n ** (2 / 3))), 100
        max_direct_size = n if psd_check_size == n else max_direct_size  # K is in memory anyway

    # These n steps cost less than gathering the first working sets, and finish an easy problem.
    is_direct_start = shape.is_whole_array and n > max_direct_size and not shape.has_infinite_box
    initial_direct_steps = min(n, max_iter) if is_direct_start and not is_qp else 0

    # The factor 0.7 leaves room for the gradient's rounding errors.
    target = 0.7 * options.tol
    if n <= EXACT_MAX_SAMPLES:
        target = min(target, 1e-10 * min(1.0, shape.scale))
    return SolverPlan(
        dual_solver="qp" if is_qp else "smo",
        dual_max_iter=dual_max_iter,
        coordinate_passes=coordinate_passes,
        primal=primal,
        accepts_warm_start=not is_qp,
        max_iter=max_iter,
        target_violation=target,
        max_direct_size=max_direct_size,
        initial_direct_steps=initial_direct_steps,
        psd_check_size=psd_check_size,
        psd_block_size=min(psd_block_size, psd_check_size),
    )


def select_storage(
    sample_count: int,
    feature_count: int,
    kernel: KernelTraits,
    options: FitOptions,
    is_sparse: bool = False,
) -> Literal["features", "gram", "rounded", "float32", "float64"]:
    """Choose the form of the training samples, which all dual problems of a fit share."""
    n, m = sample_count, kernel.explicit_feature_count
    max_entries = min(options.cache_bytes / 16, MAX_FEATURE_MAP_SIZE)
    if kernel.is_linear or (m and m <= POLYNOMIAL_MAX_FEATURES and n * m <= max_entries):
        return "features"
    if kernel.is_user_function and n**2 <= max_entries:
        return "gram"  # decomposition would make many calls, and repeat values of unknown cost
    is_large = n >= FLOAT32_MIN_SAMPLES and feature_count > DIFFERENCES_MAX_FEATURES
    if not is_large or options.solver == "qp":
        return "float64"
    # As for text, most multipliers end up free, and float32 would have to recompute all of those.
    return "rounded" if is_sparse and 4 * feature_count > n else "float32"


def should_share_gram(shape: ProblemShape, problem_count: int, options: FitOptions) -> bool:
    """Return whether to compute the Gram matrix of all samples once, in half of the cache."""
    max_gram_size = compute_max_gram_size(options.cache_bytes, shape.item_size)
    min_term_count = SHARED_FLOAT32_MIN_TERMS if shape.item_size == 4 else DIFFERENCES_MAX_FEATURES
    return (
        problem_count > 1
        and options.solver != "qp"
        and not shape.has_explicit_features
        and shape.term_count > min_term_count
        and 2 * shape.sample_count**2 <= max_gram_size**2
    )


def should_solve_in_parallel(sizes: list[int], thread_count: int, options: FitOptions) -> bool:
    """Return whether to give each thread whole problems, of these sizes."""
    n = max(sizes)
    return (
        len(sizes) > 1
        and not options.snapshot_interval
        and PARALLEL_MIN_SAMPLES <= n <= PARALLEL_MAX_SAMPLES
        and 8 * thread_count * n**2 <= options.cache_bytes
    )
