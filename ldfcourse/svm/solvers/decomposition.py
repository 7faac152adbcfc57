"""SMO on any number of samples, as a sequence of subproblems whose Gram matrices fit in cache."""

from collections.abc import Iterator

import numpy as np

from ldfcourse._core.simd.vector_type import Block
from ldfcourse._core.typing import Indices
from ldfcourse._gram.matrix import KernelMatrix
from ldfcourse._gram.precomputed import wrap_gram
from ldfcourse.svm.definiteness import INFINITE_BOX_REMEDY, check_definiteness, require_convexity
from ldfcourse.svm.solvers import smo
from ldfcourse.svm.solvers.active_set import NewtonScheduler
from ldfcourse.svm.solvers.increment import Float32Increment
from ldfcourse.svm.solvers.options import SolverOptions
from ldfcourse.svm.state import DualState

#: After this many working sets without convergence, their size grows.
ROUNDS_BEFORE_GROWTH = 12
#: Above this many multipliers, a regression is solved for one multiplier a sample at a time.
HALVES_MIN_SIZE = 1100
#: The factor by which each of those rounds reduces the violation, before the choice is revised.
HALF_REDUCTION = 4
#: The widest box and the smallest violation that suit float32 steps, in ``DualProblem.scale``.
FLOAT32_MAX_BOX, FLOAT32_MIN_TARGET = 1e6, 1e-5


def maximize(state: DualState, target: float, options: SolverOptions) -> Iterator[None]:
    """A ``DualSolver``. It recurses on working sets of a third of the multipliers.

    Only a subproblem's net change reaches the rest of the gradient, so the many small corrections
    stay in small subproblems.
    """
    n, max_gram_size = state.problem.size, options.get_max_gram_size(state)
    max_direct_size = min(options.max_direct_size, max_gram_size)
    if (original := state.problem.kernel_matrix.original) and n > HALVES_MIN_SIZE:
        yield from _maximize_by_halves(state, original, target, options)
        if options.should_stop(state) or (
            state.compute_violation() <= state.compute_effective_tolerance(target)
        ):
            return
    round_count, working_set_size = 0, max(n // 3, max_direct_size // 2)
    while n > max(max_direct_size, working_set_size):
        violation, tol = state.compute_violation(), state.compute_effective_tolerance(target)
        if violation <= tol or options.should_stop(state):
            return
        if n <= max_gram_size and _has_too_many_free(state, working_set_size):
            break
        violating_count = len(state.find_violating_indices())
        if violating_count <= n // 2:
            # Shrinking: the working set holds every violating pair, so solve it accurately.
            size = max(min(3 * violating_count + 100, working_set_size), violating_count * 9 // 8)
            sub_target = violation / 100 if violation > 1000 * tol else tol
        else:
            size, sub_target = working_set_size, max(violation / 10, tol)
        previous_count = state.iteration_count
        yield from maximize_subproblem(state, select_working_set(state, size), sub_target, options)
        if state.iteration_count == previous_count:
            return  # the remaining violation is rounding noise
        round_count += 1
        if round_count % ROUNDS_BEFORE_GROWTH == 0:
            working_set_size = n if n <= max_gram_size else max(working_set_size, n // 2)
    yield from _maximize_directly(state, target, options)


def maximize_subproblem(
    state: DualState,
    indices: Indices,
    target: float,
    options: SolverOptions,
    *,
    in_float64: bool = False,
) -> Iterator[None]:
    """Maximise over ``u[indices]`` with the other multipliers fixed."""
    matrix = state.problem.kernel_matrix
    sub = state.create_subproblem(
        indices, (matrix.to_float64 if in_float64 else matrix.take)(indices)
    )
    yield from _forward_progress(maximize(sub, target, options), sub, state, indices)
    state.merge_subproblem(sub, indices, options.workers)


def _forward_progress(
    steps: Iterator[None], sub: DualState, state: DualState, indices: Indices
) -> Iterator[None]:
    """Keep the multipliers and counts of ``state`` current while its subproblem is solved."""
    for _ in steps:
        state.u[indices], state.iteration_count = sub.u, sub.iteration_count
        state.newton_step_count = sub.newton_step_count
        yield


def _maximize_by_halves(
    state: DualState, matrix: KernelMatrix, target: float, options: SolverOptions
) -> Iterator[None]:
    """Solve a regression, in which each sample of ``matrix`` has two multipliers.

    At most one of the two is non-zero. Each round frees that one or, if both are zero, the one on
    the side of the sample's residual. Its kernel matrix is then always ``matrix``.
    """
    n, solver, max_gram_size = len(matrix), maximize, options.get_max_gram_size(state)
    while not options.should_stop(state):
        violation, tol = state.compute_violation(), state.compute_effective_tolerance(target)
        if violation <= tol:
            return
        # The first rounds multiply the number of free multipliers, so store the Gram matrix early.
        is_direct = n <= options.max_direct_size or _has_too_many_free(state, n // 9)
        if solver is maximize and is_direct and n <= max_gram_size:
            matrix = wrap_gram(matrix, matrix.compute_gram(options.workers))
            solver = _maximize_directly
        (above, below), residuals = state.u.reshape(2, n), state.gradient.reshape(2, n).mean(axis=0)
        is_below = np.where(above != below, -below > above, residuals < state.compute_bias())
        indices = np.arange(n) + n * is_below
        sub, previous_count = state.create_subproblem(indices, matrix), state.iteration_count
        steps = solver(sub, max(violation / HALF_REDUCTION, tol), options)
        yield from _forward_progress(steps, sub, state, indices)
        state.merge_half(sub, indices)
        if state.iteration_count == previous_count:
            return


def _has_too_many_free(state: DualState, working_set_size: int) -> bool:
    """Return whether the free multipliers fill a working set, so that decomposition is slow."""
    return len(state.find_free_indices()) > 0.9 * working_set_size


def select_working_set(state: DualState, size: int) -> Indices:
    """Select the free multipliers, and then the largest violators in each direction."""
    n = state.problem.size
    can_rise, can_fall = state.u < state.problem.upper, state.u > state.problem.lower
    free = np.flatnonzero(can_rise & can_fall)
    is_selected = np.zeros(n, bool)
    if len(free) <= 0.9 * size:
        is_selected[free] = True
    # At the start the gradient has only ties. A tiny perturbation spreads the set over sorted data.
    r = state.gradient * (1 + 1e-13 * (np.arange(n) * 40503 & 1023))
    count = (size - np.count_nonzero(is_selected)) // 2
    for can_move, priority in ((can_rise, r), (can_fall, -r)):
        candidates = np.flatnonzero(can_move & ~is_selected)
        if len(candidates) > count:
            candidates = candidates[np.argpartition(-priority[candidates], count)[:count]]
        is_selected[candidates] = True
    return np.flatnonzero(is_selected)


def _maximize_directly(state: DualState, target: float, options: SolverOptions) -> Iterator[None]:
    """Run SMO on the whole Gram matrix: first in float32, if that is its precision."""
    problem, workers = state.problem, options.workers
    K = problem.kernel_matrix.compute_gram(workers)
    if not (problem.kernel_matrix.always_psd or workers.is_cancelled) and problem.has_infinite_box:
        # SMO would follow a direction of negative curvature without end.
        require_convexity(check_definiteness(K), INFINITE_BOX_REMEDY)  # type: ignore[arg-type]
    if K.dtype == np.float32 and problem.box_widths.max() <= FLOAT32_MAX_BOX * problem.scale:
        rough_target = max(target, FLOAT32_MIN_TARGET * problem.scale)
        if state.compute_violation() > rough_target:
            yield from _alternate_steps(state, K, rough_target, options, in_float32=True)
        if state.compute_violation() <= target:
            return
    yield from _alternate_steps(state, K, target, options, in_float32=False)


def _alternate_steps(
    state: DualState, K: Block, target: float, options: SolverOptions, *, in_float32: bool
) -> Iterator[None]:
    """Alternate runs of SMO with Newton steps on the free multipliers."""
    problem, previous_u, r = state.problem, state.u.copy(), state.gradient.copy()
    vectors = (state.u, r, problem.lower, problem.upper)

    scheduler, increment = NewtonScheduler(state.u, r), None
    tol, steps_until_newton = state.compute_effective_tolerance(target), scheduler.smo_step_count
    while not options.should_stop(state):
        max_steps = options.limit_step_count(state, steps_until_newton)
        if in_float32:
            increment = increment or Float32Increment(*vectors, problem.scale)
            step_count = increment.run_smo(K, tol, max_steps)
        else:
            step_count = smo.run_smo(K, *vectors, tol, max_steps)
        state.iteration_count += step_count
        if step_count:
            yield
        if step_count < max_steps:
            break
        steps_until_newton -= step_count
        if steps_until_newton == 0 and not options.should_stop(state):
            state.newton_step_count += scheduler.step_if_due(K, *vectors, state.find_free_indices())
            tol = state.compute_effective_tolerance(target)
            steps_until_newton, increment = scheduler.smo_step_count, None

    # r has accumulated the rounding of every step, while this has that of one product.
    state.update_gradient(K, previous_u, options.workers)
