"""Package a class's notebooks so that one upload gives each student their own."""

import hashlib
import io
import json
import zipfile
from collections import defaultdict
from collections.abc import Mapping
from importlib.resources import files

from jinja2 import Template

from ldfcourse.grading.model.students import Enrolment, Lms

#: Each student's files, by name.
ClassFiles = Mapping[Enrolment, Mapping[str, bytes]]


def create_moodle_archive(class_files: ClassFiles) -> bytes:
    """Return the zip for "Upload multiple feedback files", which needs no submission."""
    # Moodle matches only the participant ID, and the name before it may hold no underscore.
    return _create_zip(
        {
            f"Participant_{enrolment.submitter.lms_id}_assignsubmission_file_/{name}": content
            for enrolment, own in class_files.items()
            for name, content in own.items()
        }
    )


def create_download_page(
    title: str, file_name: str, notebooks: Mapping[Enrolment, str], data_files: list[str], salt: str
) -> bytes:
    """Return a self-contained page that gives a student's notebook to whoever types their ID.

    The page holds salted hashes of the IDs and no names. A line that several notebooks share is
    stored once.
    """
    line_indices: dict[str, int] = {}
    indices_by_digest = defaultdict(set)
    texts = sorted(set(notebooks.values()))  # the roster's order would identify the students
    for enrolment, text in notebooks.items():
        for identifier in list_identifiers(enrolment):
            digest = hashlib.sha256(f"{salt}:{identifier}".encode()).hexdigest()[:24]
            indices_by_digest[digest].add(texts.index(text))
    encoded = [
        [line_indices.setdefault(line, len(line_indices)) for line in text.split("\n")]
        for text in texts
    ]
    data = {
        "fileName": file_name,
        "salt": salt,
        "lines": list(line_indices),
        "notebooks": encoded,
        # An identifier that two students share selects neither.
        "indices": {d: min(own) for d, own in sorted(indices_by_digest.items()) if len(own) == 1},
    }
    source = (files(__package__) / "download_page.html").read_text(encoding="utf-8")
    payload = json.dumps(data, separators=(",", ":")).replace("<", r"\u003c")
    page = Template(source, autoescape=True).render(
        title=title, payload=payload, data_files=data_files
    )
    return page.encode()


def list_identifiers(enrolment: Enrolment) -> set[str]:
    """Return what a student may type to get their notebook, in the form that the page hashes."""
    submitter = enrolment.submitter
    if submitter.lms == Lms.MOODLE:  # its aliases include the status and the group
        texts = [enrolment.term_id or submitter.name or submitter.lms_id]
    else:
        texts = [submitter.lms_id, *enrolment.aliases]
    return {" ".join(text.lower().split()) for text in texts} - {""}


def _create_zip(contents: Mapping[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for path, content in contents.items():
            archive.writestr(path, content)
    return buffer.getvalue()
