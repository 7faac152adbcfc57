"""Seeds, generator modules and placeholders, which variants and exams share."""

import hmac
import importlib
import json
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from fractions import Fraction
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import StrictUndefined, Template
from jinja2.sandbox import SandboxedEnvironment

from ldfcourse.grading import GradingError

_GENERATOR_PACKAGE = "generators"
_MAX_DENOMINATOR = 10_000


def derive_seed(secret: bytes, *names: str | int) -> int:
    """Return a 128-bit seed that reveals neither ``secret`` nor the seed of other ``names``."""
    return int.from_bytes(hmac.digest(secret, json.dumps(names).encode(), "sha256")[:16])


@contextmanager
def import_generators(key_directory: Path) -> Iterator[None]:
    """Make ``key_directory/generators`` importable as ``generators`` inside the block."""
    entry = str(key_directory.resolve())
    # Modules from another key directory have the same names.
    package = sys.modules.get(_GENERATOR_PACKAGE)
    if package and str(Path(entry, _GENERATOR_PACKAGE)) not in getattr(package, "__path__", ()):
        for name in [n for n in sys.modules if n.partition(".")[0] == _GENERATOR_PACKAGE]:
            del sys.modules[name]
    sys.path.insert(0, entry)
    importlib.invalidate_caches()
    try:
        yield
    finally:
        sys.path.remove(entry)


def substitute_values(text: str, values: Mapping[str, Any], location: str) -> str:
    r"""Replace each ``<<expression>>`` in ``text``. An error message starts with ``location``.

    An expression is Jinja's. Without a filter, a number or list is written as a Python literal.

    Examples
    --------
    >>> values = {"p": [4, -1], "b": 0.75}
    >>> print(substitute_values("x = <<p>>, <<p|point>>, <<b|fraction>>", values, "example"))
    x = [4, -1], (4, -1), \frac{3}{4}
    >>> substitute_values("<<[2, -1, 0]|linear(['x_1', 'x_2', 'x_3'])>> <<-b|signed>>", values, "")
    '2x_1 - x_2 - 0.75'
    >>> print(substitute_values("<<[b, 1 / 3]|vector>>, <<p|dot([b, 2])>>", values, ""))
    [0.75, \frac{1}{3}], 4 \cdot 0.75 + (-1) \cdot 2
    >>> print(substitute_values("<<b|rounded>>, <<(92 / 1024)|rounded>>", values, ""))
    = 0.75, \approx 0.090
    """
    if "<<" not in text:
        return text
    try:
        return _compile_template(text).render(values)
    except Exception as error:
        raise GradingError(f"{location}: cannot fill in a <<placeholder>>: {error}.") from error


def convert_to_builtin(value: Any) -> Any:
    """Return ``value`` with NumPy's arrays and scalars, and tuples, as lists and Python scalars."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, Mapping):
        return {key: convert_to_builtin(item) for key, item in value.items()}
    return list(map(convert_to_builtin, value)) if isinstance(value, list | tuple) else value


def _format_number(value: float) -> str:
    return f"{float(value) + 0.0:.10g}"  # adding 0.0 turns −0.0 into 0.0


def _format_fraction(value: float) -> str:
    ratio = Fraction(float(value)).limit_denominator(_MAX_DENOMINATOR)
    if ratio.denominator == 1 or abs(ratio - value) > 1e-11:
        return _format_number(round(value, 10))
    return rf"{'-' * (ratio < 0)}\frac{{{abs(ratio.numerator)}}}{{{ratio.denominator}}}"


def _format_exact(value: float) -> str:
    has_short_decimal = abs(round(value, 4) - value) < 1e-11
    return _format_number(round(value, 4)) if has_short_decimal else _format_fraction(value)


def _format_rounded(value: float) -> str:
    is_exact = abs(round(value, 3) - value) < 1e-11
    return f"= {_format_exact(value)}" if is_exact else rf"\approx {value:.3f}"


def _format_factor(value: float) -> str:
    text = _format_exact(value)
    return f"({text})" if text.startswith("-") else text


def _format_vector(values: Sequence[float]) -> str:
    return f"[{', '.join(map(_format_exact, values))}]"


def _format_dot(left: Sequence[float], right: Sequence[float]) -> str:
    pairs = zip(left, right, strict=True)
    return " + ".join(rf"{_format_factor(a)} \cdot {_format_factor(b)}" for a, b in pairs)


def _format_signed(value: float) -> str:
    return f"{'-' if value < 0 else '+'} {_format_number(abs(value))}"


def _format_point(values: Sequence[float]) -> str:
    return f"({', '.join(map(_format_number, values))})"


def _format_matrix(rows: Sequence[Sequence[float]]) -> str:
    body = r" \\ ".join(" & ".join(map(_format_number, np.atleast_1d(row))) for row in rows)
    return rf"\begin{{bmatrix}} {body} \end{{bmatrix}}"


def _format_linear(coefficients: Sequence[float], symbols: Sequence[str]) -> str:
    terms = [
        (_format_signed(c)[:2] if abs(c) == 1 and symbol else _format_signed(c)) + symbol
        for c, symbol in zip(coefficients, symbols, strict=True)
        if c
    ]
    text = " ".join(terms).removeprefix("+ ")
    return f"-{text[2:]}" if text.startswith("- ") else text or "0"


# Jinja's own delimiters occur in LaTeX.
_ENVIRONMENT = SandboxedEnvironment(
    variable_start_string="<<",
    variable_end_string=">>",
    block_start_string="<<%",
    block_end_string="%>>",
    comment_start_string="<<#",
    comment_end_string="#>>",
    keep_trailing_newline=True,
    undefined=StrictUndefined,
    finalize=convert_to_builtin,
)
_ENVIRONMENT.filters.update(
    number=_format_number,
    fraction=_format_fraction,
    exact=_format_exact,
    rounded=_format_rounded,
    factor=_format_factor,
    vector=_format_vector,
    dot=_format_dot,
    signed=_format_signed,
    point=_format_point,
    matrix=_format_matrix,
    linear=_format_linear,
)


@lru_cache(maxsize=1024)
def _compile_template(text: str) -> Template:
    # Jinja would read the minus sign in <<-b>> as a request to strip white space.
    return _ENVIRONMENT.from_string(text.replace("<<-", "<< -"))
