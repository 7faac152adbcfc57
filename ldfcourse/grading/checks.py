"""The API of a check cell. Notebooks that were handed out import these names, so they are fixed.

A check is a function that takes the student's answer and asserts things about it. The message
of the first assertion that fails is the hint.
"""

import builtins
import hashlib
import sys
from collections.abc import Callable
from contextlib import redirect_stderr
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ldfcourse.grading.check_namespace import install_shell_hooks, isolate_function
from ldfcourse.grading.check_output import earned_points, print_score, report_failure
from ldfcourse.grading.rpc import AnswerError, call_locally

__all__ = ["check", "close", "fingerprint", "numbers", "print_score"]

Check = Callable[[Any], None]
NOT_ANSWERED = "Not answered yet."


class MalformedResult(AssertionError):
    """:func:`numbers` rejected a value. The hint does not say for which kind of input."""


class CheckFailed(AssertionError):
    """A visible check did not pass."""

    def _render_traceback_(self) -> list[str]:
        # IPython shows this in place of a traceback, which would obscure the hint.
        return [f"✗ {self}"]


def check(name: str, *, points: float = 1, from_scratch: bool = False) -> Callable[[Check], None]:
    """Run the decorated check at once on the notebook's variable or function ``name``.

    Parameters
    ----------
    name : str
        The name that the answer defines. It also heads the question's column of marks.
    points : float
        What the question is worth when all its checks pass.
    from_scratch : bool
        Whether the grader flags an answer that depends on ldfcourse or scikit-learn.

    Examples
    --------
    >>> root = 2**0.5
    >>> @check("root", points=2)
    ... def _(root):
    ...     assert close(root**2, 2), "Its square is not 2."
    ✓ root passes the visible check (2 points).
    """

    def run_check(function: Check) -> None:
        __tracebackhide__ = True
        isolated = isolate_function(function, {helper: globals()[helper] for helper in __all__})
        earned_points[name] = 0
        try:
            # nbgrader gives no points to a cell that writes to stderr, as a warning does.
            with redirect_stderr(sys.stdout):
                isolated(call_locally(lambda: function.__globals__.get(name, ...)))
        except Exception as error:
            if isinstance(error, AnswerError) and error.kind != "NotImplementedError":
                failure = error.__cause__ or error  # show the student's own traceback
            else:
                failure = CheckFailed(f"{name}: {format_hint(error)}")
            report_failure(failure)
        else:
            earned_points[name] = points
            print(f"✓ {name} passes the visible check ({points:g} point{'s' * (points != 1)}).")

    return run_check


def format_hint(error: Exception, *, hidden: bool = False) -> str:
    """Return the hint for the exception that ended a check.

    An exception's text can quote its inputs, so for a ``hidden`` check only the assertion
    messages and the names of built-in exceptions are included.
    """
    if isinstance(error, AssertionError):
        return str(error) or "The result is not right."
    if not isinstance(error, AnswerError):
        detail = "" if hidden else f" ({type(error).__name__}: {str(error)[:400]})"
        return f"The result does not have the form that the question asks for{detail}."
    if error.kind == "NotImplementedError":
        return NOT_ANSWERED
    if hidden:
        kind = error.kind if error.kind in dir(builtins) else "an exception"
        return f"Your code raised {kind} on an input that the question allows."
    return f"Your code raised {error}"


def numbers(value: Any, shape: tuple[int | None, ...] = (), what: str = "The result") -> NDArray:
    """Return ``value`` as finite floats of the given shape, or fail with a hint that says why not.

    ``None`` in ``shape`` allows any length. A row or a column counts as a vector, and an array
    of one entry as a number.

    Examples
    --------
    >>> numbers([[1], [2]], (2,))
    array([1., 2.])
    """
    if value is None:
        raise MalformedResult(f"{what} is None. Is a return statement missing?")
    try:
        array = np.asarray(value).astype(float, casting="same_kind")
    except (TypeError, ValueError):
        raise MalformedResult(f"{what} should be made of real numbers.") from None
    if len(shape) < 2 and array.squeeze().ndim <= len(shape):
        array = array.reshape((-1,) * len(shape))
    if array.ndim != len(shape) or any(
        n not in (None, m) for n, m in zip(shape, array.shape, strict=True)
    ):
        expected = ["one number", "a vector", "a matrix", "an array"][min(len(shape), 3)]
        # No sizes here: the hint may come from a hidden check, and the answer chose its shape.
        raise MalformedResult(
            f"{what} has the wrong shape: it should be {expected}"
            + (", of the size that the question states." if shape else ".")
        )
    if not np.isfinite(array).all():
        raise MalformedResult(f"{what} holds NaN or infinity. Is something divided by zero?")
    return array


def close(a: Any, b: Any, tol: float = 1e-6) -> bool:
    """Whether |a − b| ≤ tol·(1 + |b|) throughout. ``b`` has ``a``'s shape or is one number.

    Examples
    --------
    >>> close([1e-9, 0], 0), close([1, 1], [[1], [1]])
    (True, False)
    """
    same_shape = np.shape(b) in ((), np.shape(a))
    return same_shape and bool(np.allclose(a, b, rtol=tol, atol=tol))


def fingerprint(value: Any, decimals: int = 3) -> str:
    """A short digest of text or of rounded numbers, to compare with an answer without showing it.

    Examples
    --------
    >>> fingerprint([1, 0.5]) == fingerprint((1.0, 0.50001))
    True
    >>> fingerprint(3 / 16 - 1e-9) == fingerprint(3 / 16 + 1e-9)
    True
    """
    if isinstance(value, str):
        text = value.strip().casefold()
    else:
        # Without the offset, rounding error would decide which way a tie such as 3/16 goes.
        shifted = np.asarray(value, dtype=float) + 10.0 ** -(decimals + 3)
        text = str((np.round(shifted, decimals) + 0.0).tolist())  # no −0.0
    return hashlib.sha256(text.encode()).hexdigest()[:8]


install_shell_hooks()
