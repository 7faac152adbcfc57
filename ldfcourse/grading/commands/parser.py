"""The arguments of the subcommands. Handlers are imported when they run, so --help is quick."""

import argparse
import re
import sys
from datetime import datetime
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any


def register_commands(subparsers: Any) -> None:
    """Add the subcommands to the ``ldfcourse`` command."""

    def add_command(name: str, module: str, description: str) -> argparse.ArgumentParser:
        parser: argparse.ArgumentParser = subparsers.add_parser(
            name, help=description, description=description
        )
        parser.set_defaults(run=partial(_run_handler, module, f"run_{name.replace('-', '_')}"))
        return parser

    check = add_command("check", "assignments", "score your own notebook on the visible checks")
    check.add_argument("notebook", type=Path)

    grade = add_command("grade", "grade", "add a class's submissions to the gradebook")
    grade.add_argument("submissions", type=Path, help="an LMS's download, or a directory or zip")
    grade.add_argument("--out", type=Path, required=True, metavar="DIR", help="for the gradebook")
    grade.add_argument("--roster", type=Path, metavar="FILE", help="the LMS's export of the class")
    grade.add_argument("--groups", type=Path, metavar="FILE", help="Canvas's export of a group set")
    secret = grade.add_mutually_exclusive_group()
    secret.add_argument("--secret", type=Path, metavar="FILE", help="from which the variants came")
    secret.add_argument(
        "--no-secret", action="store_true", help="grade what can be graded after losing the secret"
    )
    grade.add_argument("--due", type=_parse_deadline, help='a deadline, such as "2026-03-02 14:00"')
    grade.add_argument(
        "--late-penalty",
        type=_parse_percentage,
        metavar="PERCENT",
        help="of the maximum, for each day late",
    )
    grade.add_argument(
        "--zip-encoding",
        default="utf-8",
        metavar="NAME",
        help="of file names (default: %(default)s)",
    )
    grade.add_argument("--jobs", type=_parse_count, help="kernels at a time (default: one a core)")
    grade.add_argument(
        "--no-sandbox",
        action="store_true",
        help="let submissions read the keys and your files, and use the network",
    )

    mark = add_command("mark", "results", "mark written answers and review rows in a browser")
    merge = add_command("merge", "results", "add the marks from another copy of the gradebook")
    export = add_command("export", "results", "fill in the LMS's export, and zip the feedback")
    term = add_command("term", "results", "update term.csv and the other tables and pages")
    for command in (mark, merge, export, term):
        command.add_argument("directory", type=Path, metavar="DIR", help="the --out of grade")
    mark.add_argument("--marker", metavar="NAME", help="who is marking (default: your login name)")
    mark.add_argument(
        "--share",
        type=_parse_share,
        default=(1, 1),
        metavar="K/N",
        help="mark the K-th of N parts of the class",
    )
    mark.add_argument("--port", type=_parse_count, default=0, help="default: any free port")
    mark.add_argument("--no-browser", action="store_true", help="only print the address")
    merge.add_argument("other", type=Path, help="the other marker's directory or gradebook.sqlite")
    export.add_argument(
        "--roster",
        type=Path,
        required=True,
        metavar="FILE",
        help="Canvas's gradebook or Moodle's worksheet",
    )
    export.add_argument("--out", type=Path, required=True, metavar="DIR", help="for the two files")
    export.add_argument(
        "--column",
        type=_parse_pair,
        action="append",
        default=[],
        metavar="NAME=TITLE",
        help='the Canvas column of an assignment, such as 01="Homework 1"',
    )
    export.add_argument(
        "--incomplete", action="store_true", help="also export totals that are not final"
    )
    term.add_argument(
        "weights",
        type=_parse_pair,
        nargs="*",
        metavar="NAME=WEIGHT",
        help="such as 01=40 02=60; remembered",
    )

    nbgrader = add_command("export-nbgrader", "assignments", "write the assignments for nbgrader")
    nbgrader.add_argument("course", type=Path, help="nbgrader's course directory")

    check_key = add_command("check-key", "assignments", "test each key against its assignment")
    check_key.add_argument("key", type=Path, help="the instructor directory")
    check_key.add_argument("names", nargs="*", help="only assignments whose names start like this")

    check_key.add_argument(
        "--seeds",
        type=_parse_count,
        default=200,
        metavar="N",
        help="how many variants to test (default: %(default)s)",
    )

    for command in (grade, nbgrader):
        command.add_argument(
            "--key", type=Path, required=True, metavar="DIR", help="the instructor directory"
        )
    for command in (grade, export, nbgrader):
        command.add_argument(
            "--only",
            nargs="+",
            default=[],
            metavar="NAME",
            help="only the assignments whose names start so, such as 02",
        )
    for command in (check, grade, check_key):
        command.add_argument(
            "--timeout",
            type=_parse_count,
            default=20,
            metavar="SECONDS",
            help="for one statement or one check (default: %(default)s)",
        )
        command.add_argument(
            "--memory",
            type=_parse_count,
            default=2048,
            metavar="MB",
            help="for one notebook (default: %(default)s)",
        )


def _run_handler(module: str, function: str, args: argparse.Namespace) -> int | None:
    # nbformat loads jsonschema, which spends over a second on this optional parser of IRIs.
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
    handler = getattr(import_module(f"{__package__}.{module}"), function)
    return handler(args)


def _parse_count(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"expected a whole number above zero, not {text!r}")
    return int(text)


def _parse_percentage(text: str) -> float:
    if not re.fullmatch(r"\d+(\.\d+)?%?", text) or float(text.rstrip("%")) > 100:
        raise argparse.ArgumentTypeError(f"expected a percentage from 0 to 100, not {text!r}")
    return float(text.rstrip("%"))


def _parse_deadline(text: str) -> str:
    try:
        # A date alone means the end of that day.
        is_date = re.fullmatch(r"[\d-]+", text)
        return datetime.fromisoformat(f"{text} 23:59:59" if is_date else text).isoformat()
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected YYYY-MM-DD HH:MM, not {text!r}") from None


def _parse_share(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"(\d+)/(\d+)", text)) or not 1 <= int(match[1]) <= int(match[2]):
        raise argparse.ArgumentTypeError(f"expected a part such as 1/2 or 2/2, not {text!r}")
    return int(match[1]), int(match[2])


def _parse_pair(text: str) -> tuple[str, str]:
    name, _, value = text.partition("=")
    if not (name and value):
        raise argparse.ArgumentTypeError(f"expected an assignment, = and a value, not {text!r}")
    return name, value
