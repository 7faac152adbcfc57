"""What a notebook displays for its visible checks: each failure, and the total score."""

import sys
import traceback
from collections.abc import Mapping

#: The points that each question earned in the latest run of its check cell.
earned_points: dict[str, float] = {}


def report_failure(error: BaseException) -> None:
    """Display ``error`` without stopping Run All. Outside a notebook, raise it.

    Jupyter stops when a cell's reply has the status ``error``, whereas nbval and nbgrader look
    for an output of the type ``error``. ``showtraceback`` produces only the output.
    """
    __tracebackhide__ = True
    shell = (ipython := sys.modules.get("IPython")) and ipython.get_ipython()
    if not hasattr(shell, "kernel"):
        raise error from None
    if sys.platform != "emscripten":
        shell.showtraceback((type(error), error, error.__traceback__), tb_offset=0)  # type: ignore[union-attr]
    # In JupyterLite's kernel, showtraceback would also set the reply's status.
    elif render_traceback := getattr(error, "_render_traceback_", None):
        print(*render_traceback(), file=sys.stderr)
    else:
        traceback.print_exception(error, chain=False)


def print_score(points: Mapping[str, float]) -> None:
    """Print what each question earned in the latest run of its check cell, and the total.

    Parameters
    ----------
    points : mapping of str to float
        The maximum score of each question, by name.
    """
    width = max(map(len, points))
    for name, maximum in points.items():
        earned = earned_points.get(name, 0)
        remark = "" if name in earned_points else "  Its check cell has not been run."
        print(f"{'✓' if earned == maximum else '✗'} {name:{width}}  {earned:g}/{maximum:g}{remark}")
    score = sum(earned_points.get(name, 0) for name in points)
    print(f"Score on the visible checks: {score:g}/{sum(points.values()):g}")
