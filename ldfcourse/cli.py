"""The ``ldfcourse`` command. Each subcommand imports what it needs only when it runs."""

import argparse
import contextlib
import os
import sys
import sysconfig
from collections.abc import Container, Sequence
from pathlib import Path

from platformdirs import user_cache_path

from ldfcourse import __version__
from ldfcourse._sources import PACKAGED_NOTEBOOKS_DIRECTORY, find_book_root
from ldfcourse.exams.commands import register_exam_commands
from ldfcourse.grading.commands.parser import register_commands

#: The extra that installs each subcommand's dependencies. The default is "grade".
EXTRA_BY_COMMAND = {
    "build": "book",
    "notebooks": "notebooks",
    "lab": "lab",
    "check": "notebooks",
    "exam": "exams",
    "quizzes": "exams",
}


def _run_build(args: argparse.Namespace) -> None:
    from ldfcourse.publish.build import build

    formats = {"pdf": args.pdf, "slides": args.slides, "browser": args.browser}
    for path in build(
        find_book_root(), args.out, course_path=args.course_path, only=args.only, **formats
    ):
        print(f"Open {path}")
    if args.browser:
        print(
            "Python runs in the browser only if a web server delivers the site. To try it, run:\n"
            f'  python -m http.server --bind 127.0.0.1 --directory "{args.out / "html"}"'
        )


def _run_notebooks(args: argparse.Namespace) -> None:
    from ldfcourse.publish.notebooks import write_notebooks
    from ldfcourse.publish.workspace import read_files, save_files

    try:
        root = find_book_root()
    except FileNotFoundError:
        needs_sources = args.key or args.with_tests or args.course_path or args.unreleased
        if needs_sources or not PACKAGED_NOTEBOOKS_DIRECTORY.is_dir():
            raise
        files = read_files(PACKAGED_NOTEBOOKS_DIRECTORY)
        written, modified = save_files(files, args.output_directory)
    else:
        written, modified = write_notebooks(
            root,
            args.output_directory,
            args.key,
            with_tests=args.with_tests,
            course_path=args.course_path,
            unreleased=args.unreleased,
        )
    print(f"Wrote {len(written)} notebooks to {args.output_directory.resolve()}")
    for path in modified:
        print(f"Kept {path}, which has been changed. Rename it to get a fresh copy.")


def _run_notebooks_or_variants(args: argparse.Namespace) -> None:
    if not (args.roster or args.secret or args.only):
        return _run_notebooks(args)
    if not (args.roster and args.secret and args.key):
        raise ValueError("each student's own notebooks need --roster, --secret and --key.")
    from ldfcourse.grading.commands import print_lines
    from ldfcourse.publish.class_handouts import write_class_handouts
    from ldfcourse.publish.outline import Outline

    paths = args.output_directory, args.key, args.roster, args.secret
    outline = Outline(find_book_root(), args.course_path, args.unreleased)
    for line in write_class_handouts(outline, *paths, args.only):
        print_lines(line)


def _run_lab(args: argparse.Namespace) -> None:
    from jupyterlab.labapp import LabApp

    from ldfcourse.publish.warm_up import compile_in_background
    from ldfcourse.publish.workspace import START_PAGE_NAME

    args.output_directory, options = _split_lab_arguments(args.lab_arguments, LabApp.flags)
    _run_notebooks(args)
    # `make lab` activates no environment, but terminals and `!` commands need this one's programs.
    os.environ["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
    defaults = [f"--ServerApp.root_dir={args.output_directory.resolve()}"]
    if not any("default_url" in option for option in options):
        defaults.append(f"--LabApp.default_url=/lab/tree/{START_PAGE_NAME}")
    # Without a console, JupyterLab would start login shells, whose profile can reset PATH.
    if os.name != "nt" and not sys.stdout.isatty() and "terminado" not in " ".join(options):
        settings = {"shell_command": [os.environ.get("SHELL") or "sh"]}
        defaults.append(f"--ServerApp.terminado_settings={settings}")
    # A terminal opens in the server's working directory.
    with compile_in_background(), contextlib.chdir(args.output_directory):
        LabApp.launch_instance([*defaults, *options])


def _split_lab_arguments(arguments: list[str], flags: Container[str]) -> tuple[Path, list[str]]:
    """Return DIR and JupyterLab's options. Every option that is not in ``flags`` takes a value."""
    directories, options, expects_value = [], [], False
    for argument in arguments:
        is_option = argument.startswith("-")
        if is_option or expects_value:
            options.append(argument)
        else:
            directories.append(argument)
        expects_value = is_option and "=" not in argument and argument.lstrip("-") not in flags
    if len(directories) > 1:
        raise ValueError(f"expected one directory, got {', '.join(directories)}.")
    return Path(directories[0] if directories else "notebooks"), options


def _create_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="ldfcourse", description="Build, run and grade the course."
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    build = commands.add_parser("build", help="execute the chapters and build the book")
    build.add_argument(
        "--pdf", action="store_true", help="also typeset DIR/html/ldfcourse.pdf (needs LaTeX)"
    )
    build.add_argument("--slides", action="store_true", help="also write decks to DIR/html/slides")
    build.add_argument(
        "--browser",
        action="store_true",
        help="also let assignments and practice exercises run in the browser (needs npm)",
    )
    build.add_argument(
        "--out",
        type=Path,
        default=Path("_build"),
        metavar="DIR",
        help="the site goes in DIR/html (default: _build)",
    )
    build.add_argument(
        "--only",
        nargs="+",
        action="extend",
        default=[],
        metavar="PAGE",
        help="build only the pages whose file names have this prefix, such as 02 or 08a",
    )
    build.set_defaults(run=_run_build)

    notebooks = commands.add_parser(
        "notebooks", help="write the chapters and assignments as notebooks"
    )
    notebooks.add_argument(
        "output_directory",
        type=Path,
        metavar="DIR",
        help="modified notebooks in DIR are not overwritten",
    )
    notebooks.add_argument(
        "--key", type=Path, metavar="DIR", help="fill in the answers from this key"
    )
    notebooks.add_argument(
        "--with-tests",
        action="store_true",
        help="keep the cells that verify the text's numbers, and execute the solutions",
    )
    notebooks.add_argument(
        "--unreleased",
        action="append",
        default=[],
        metavar="NAME",
        help="also write this assignment, which _toc.yml does not list",
    )
    variants = notebooks.add_argument_group(
        "a variant for each student", "With these, --key supplies the generators and no answers."
    )
    variants.add_argument("--roster", type=Path, metavar="FILE", help="the LMS's class list")
    variants.add_argument("--secret", type=Path, metavar="FILE", help="created if it is absent")
    variants.add_argument(
        "--only", nargs="+", default=[], metavar="NAME", help="only these assignments, such as 02"
    )
    notebooks.set_defaults(run=_run_notebooks_or_variants)

    lab = commands.add_parser(
        "lab",
        help="write the notebooks and open them in JupyterLab",
        usage="%(prog)s [-h] [--config FILE] [DIR] [OPTION ...]",
        allow_abbrev=False,
        description="DIR is the notebooks' directory (default: notebooks).",
        epilog="Other options, such as --port 8890 or --no-browser, go to JupyterLab.",
    )
    lab.set_defaults(run=_run_lab, key=None, with_tests=False, unreleased=[])

    register_commands(commands)
    register_exam_commands(commands)
    for name in ("build", "notebooks", "lab", "quizzes"):
        commands.choices[name].add_argument(
            "--config",
            type=Path,
            dest="course_path",
            metavar="FILE",
            help="the course file: title, lecturer, skipped chapters and schedule",
        )
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line and return the exit status."""
    parser = _create_parser()
    args, unknown_arguments = parser.parse_known_args(argv)
    if unknown_arguments and args.command != "lab":
        parser.error(f"unrecognized arguments: {' '.join(unknown_arguments)}")
    args.lab_arguments = unknown_arguments
    # Otherwise numba would write its cache inside the installed package.
    os.environ.setdefault("NUMBA_CACHE_DIR", str(user_cache_path("ldfcourse") / "numba"))
    try:
        return args.run(args) or 0
    except ModuleNotFoundError as error:
        extra = EXTRA_BY_COMMAND.get(args.command, "grade")
        message = (
            f"{error.name} is not installed. Install ldfcourse with its {extra!r} extra: "
            f'in a clone of the course, pip install ".[{extra}]". '
            "Students: follow the Get started page of the course's site."
        )
    except (ValueError, OSError) as error:
        message = str(error)
    except KeyboardInterrupt:
        message = "interrupted."
    print(f"ldfcourse {args.command}: {message}", file=sys.stderr)
    return 1
