"""Write the versions of an exam to a directory, without replacing papers that may be in use."""

import re
from pathlib import Path

from ldfcourse.exams.source import Exam
from ldfcourse.exams.typesetting import typeset_versions
from ldfcourse.exams.versions import draw_versions
from ldfcourse.grading import GradingError
from ldfcourse.grading.files import write_atomically
from ldfcourse.grading.model.stamps import create_secret, generate_secret_content, read_secret

MAX_VERSIONS = 999
SECRET_FILE_NAME = "secret.txt"


def write_exam(
    exam: Exam,
    version_count: int,
    output_directory: Path,
    secret: bytes | None = None,
    *,
    overwrite: bool = False,
) -> list[str]:
    """Write the papers and mark schemes, and return their version codes.

    Without ``secret``, a random one is created in ``output_directory`` and reused by later calls.
    Nothing is written unless every version can be typeset and no file would be lost.
    """
    if not 1 <= version_count <= MAX_VERSIONS:
        raise GradingError(f"--versions must be from 1 to {MAX_VERSIONS}, got {version_count}.")
    contents = {}
    secret_path = output_directory / SECRET_FILE_NAME
    is_new_secret = secret is None and not secret_path.exists()
    if secret is None:
        secret = generate_secret_content() if is_new_secret else read_secret(secret_path).content

    codes, paper_directory = [], output_directory / "papers"
    versions = typeset_versions(exam, draw_versions(exam, secret, version_count))
    for number, version in enumerate(versions, start=1):
        name = f"{exam.name}_{number:02}"
        contents[paper_directory / f"{name}.pdf"] = version.paper
        contents[output_directory / "mark_schemes" / f"{name}_scheme.pdf"] = version.mark_scheme
        codes.append(version.code)

    changed = [path for path in contents if path.exists() and path.read_bytes() != contents[path]]
    if changed and not overwrite:
        raise GradingError(
            f"{changed[0]} exists with different content, so nothing was written. Choose another "
            "--out, or pass --overwrite if those papers will not be used."
        )
    later_papers = [
        path
        for path in sorted(paper_directory.glob("*.pdf"))
        if path not in contents and re.fullmatch(rf"{re.escape(exam.name)}_\d+", path.stem)
    ]
    if changed and later_papers:
        raise GradingError(
            f"{later_papers[0]} would remain from the earlier exam, so nothing was written. "
            "Increase --versions, or choose another --out."
        )
    if is_new_secret:
        create_secret(secret_path, secret)
    for path, content in contents.items():
        write_atomically(path, content)
    return codes
