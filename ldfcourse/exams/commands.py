"""The ``exam`` and ``quizzes`` subcommands. Each imports what it needs only when it runs."""

import argparse
from pathlib import Path

from ldfcourse._sources import find_book_root


def register_exam_commands(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    """Add the two subcommands to the ``ldfcourse`` parser."""
    exam = commands.add_parser("exam", help="write versions of an exam, with their mark schemes")
    exam.add_argument("file", type=Path, metavar="FILE", help="the exam's YAML file")
    exam.add_argument(
        "--versions", type=int, default=1, metavar="N", help="the number of versions (default: 1)"
    )
    exam.add_argument(
        "--out",
        type=Path,
        required=True,
        metavar="DIR",
        help="the PDFs go in DIR/papers and DIR/mark_schemes",
    )
    randomness = exam.add_mutually_exclusive_group()
    randomness.add_argument(
        "--secret",
        type=Path,
        metavar="FILE",
        help="draw the numbers from this file (default: DIR/secret.txt, which is created)",
    )
    randomness.add_argument(
        "--seed", metavar="TEXT", help="draw the numbers from TEXT, for drafts and examples"
    )
    exam.add_argument(
        "--overwrite", action="store_true", help="replace PDFs in DIR that have different content"
    )
    exam.set_defaults(run=_run_exam)

    quizzes = commands.add_parser("quizzes", help="export the quizzes as Moodle XML and QTI")
    quizzes.add_argument(
        "--out", type=Path, required=True, metavar="DIR", help="writes DIR/moodle.xml and DIR/qti"
    )
    quizzes.set_defaults(run=_run_quizzes)


def _run_exam(args: argparse.Namespace) -> None:
    from ldfcourse.exams.output import SECRET_FILE_NAME, write_exam
    from ldfcourse.exams.source import read_exam
    from ldfcourse.grading.model.stamps import read_secret

    exam = read_exam(args.file)
    secret = read_secret(args.secret).content if args.secret else None
    if args.seed is not None:
        secret = args.seed.encode()
    codes = write_exam(exam, args.versions, args.out, secret, overwrite=args.overwrite)
    points = sum(pool[0].points for pool in exam.pools)
    print(f"{exam.title}: {points:g} points in {exam.minutes} minutes.")
    print(f"Version codes: {', '.join(codes)}")
    print(f"Wrote {args.out / 'papers'} and {args.out / 'mark_schemes'}")
    if secret is None:
        print(f"Keep {args.out / SECRET_FILE_NAME} private: it reproduces these versions.")


def _run_quizzes(args: argparse.Namespace) -> None:
    from ldfcourse.exams.quizzes import export_quizzes
    from ldfcourse.publish.outline import Outline

    quizzes = export_quizzes(Outline(find_book_root(), args.course_path), args.out)
    question_count = sum(map(len, quizzes.values()))
    print(f"Wrote {question_count} questions to {args.out / 'moodle.xml'} and {args.out / 'qti'}")
