"""The lecturer's secret, and the stamp by which a handout states whose variant it is."""

import os
import re
import secrets
from dataclasses import dataclass, field
from pathlib import Path

from ldfcourse.grading import GradingError
from ldfcourse.grading.model.generation import derive_seed
from ldfcourse.grading.model.students import Enrolment, normalise_name

#: An ID is public, so a short secret could be found from it by trial.
MIN_SECRET_LENGTH = 20
_STAMP = re.compile(r"\bvariant-([0-9a-f]{8})-([0-9a-f]{16})-(\d{0,99})-([0-9a-f]{8})\b")


@dataclass(frozen=True, order=True)
class Stamp:
    """Identifies a variant to the holder of the secret, and to nobody else."""

    secret_id: str
    #: A message authentication code of the assignment, the student and ``draw_indices``.
    signature: str
    #: One digit for each variant block: which of the student's draws was handed out.
    draw_indices: str
    #: Shows whether the key still generates the values that were handed out.
    values_digest: str

    def __str__(self) -> str:
        return f"variant-{self.secret_id}-{self.signature}-{self.draw_indices}-{self.values_digest}"


@dataclass(frozen=True)
class Secret:
    """The content of the file from which all variants and hidden inputs are derived."""

    path: Path
    content: bytes = field(repr=False)

    @property
    def id(self) -> str:
        """A public name for the secret, by which a wrong one is detected."""
        return f"{derive_seed(self.content, 'id'):032x}"[:8]

    def derive_hidden_seed(self, assignment: str) -> int:
        """Return the seed of the hidden inputs, which are the same for the whole class."""
        return derive_seed(self.content, "hidden", assignment)

    def derive_draw_seed(self, assignment: str, student: str, block: str, index: int) -> int:
        """Return the seed of one of a student's draws for a variant block."""
        return derive_seed(self.content, "draw", assignment, student, block, index)

    def compute_signature(self, assignment: str, student: str, draw_indices: str) -> str:
        """Return the ``signature`` of a stamp."""
        return f"{derive_seed(self.content, 'stamp', assignment, student, draw_indices):032x}"[:16]


def identify_student(enrolment: Enrolment) -> str:
    """Return the text that selects a student's variant, whatever the order of the roster."""
    submitter = enrolment.submitter
    # Moodle's participant ID changes with the assignment, so it is the last resort.
    return enrolment.term_id.casefold() or normalise_name(submitter.name) or submitter.lms_id


def parse_stamps(text: str) -> set[Stamp]:
    """Return the stamps in ``text``."""
    return {Stamp(*fields) for fields in _STAMP.findall(text)}


def read_secret(path: Path) -> Secret:
    """Read a secret. White space around it does not count, since editors change that."""
    if not path.is_file():
        raise GradingError(f"There is no secret in {path}. Pass the file that ldfcourse wrote.")
    content = path.read_bytes().removeprefix(b"\xef\xbb\xbf").strip()
    if len(content) < MIN_SECRET_LENGTH:
        raise GradingError(
            f"The secret in {path} has under {MIN_SECRET_LENGTH} characters, so it could be "
            "guessed. ldfcourse notebooks writes a random one to a file that does not exist."
        )
    return Secret(path, content)


def generate_secret_content() -> bytes:
    """Return the content of a new random secret."""
    return secrets.token_hex(32).encode()


def create_secret(path: Path, content: bytes | None = None) -> Secret:
    """Write ``content``, by default random, to a new file that only its owner can read."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path, "xb", opener=lambda p, flags: os.open(p, flags, 0o600)) as file:
        file.write((content or generate_secret_content()) + b"\n")
        file.flush()
        os.fsync(file.fileno())
    return read_secret(path)
