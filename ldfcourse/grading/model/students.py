"""Who submitted work, and who is enrolled."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

from ldfcourse.grading import GradingError
from ldfcourse.grading.model.results import compute_digest


class Lms(StrEnum):
    """A learning management system. ``NONE`` stands for files that a person named."""

    NONE = ""
    CANVAS = "Canvas"
    MOODLE = "Moodle"
    BLACKBOARD = "Blackboard"
    BRIGHTSPACE = "Brightspace"
    GRADESCOPE = "Gradescope"


@dataclass(frozen=True)
class Submitter:
    """A student or group as an archive names them. ``label`` is the ``student`` of marks.csv."""

    label: str
    lms: str = Lms.NONE
    #: Text, since leading zeros matter. Moodle's differs from one assignment to the next.
    lms_id: str = ""
    name: str = ""

    @property
    def is_anonymous(self) -> bool:
        """Whether Canvas has replaced the user's ID, so that no roster can match it."""
        return self.lms == Lms.CANVAS and self.lms_id.startswith("anon_")


@dataclass(frozen=True)
class Enrolment:
    """One student's row of a roster."""

    submitter: Submitter
    #: Identifies the student throughout the term. It is empty if the roster has no such column.
    term_id: str = ""
    #: The other cells of the row that may identify the student or their group.
    aliases: tuple[str, ...] = ()
    submitted_at: str = ""
    late_days: int = 0
    #: The student's Canvas group, which the gradebook export does not state.
    group: str = ""


class Roster:
    """The enrolled students, indexed by whatever an archive may call them."""

    def __init__(self, enrolments: Iterable[Enrolment] = ()) -> None:
        self.enrolments = list(enrolments)
        self._by_id = {e.submitter.lms_id.casefold(): e for e in self.enrolments}
        self._by_key: dict[str, list[Enrolment]] = {}
        for enrolment in self.enrolments:
            name, lms_id = enrolment.submitter.name, enrolment.submitter.lms_id
            surname, _, given_name = name.partition(",")
            texts = [name, given_name + surname, lms_id, *enrolment.aliases]
            texts += [alias.partition("@")[0] for alias in enrolment.aliases]
            for key in filter(None, set(map(normalise_name, texts))):
                self._by_key.setdefault(key, []).append(enrolment)

    @property
    def lms(self) -> str:
        """The system that exported the roster."""
        return self.enrolments[0].submitter.lms if self.enrolments else Lms.NONE

    def find_enrolments(self, submitter: Submitter) -> list[Enrolment]:
        """Return the student that ``submitter`` is, or the members of that group."""
        if submitter.is_anonymous:
            return []
        if submitter.lms and submitter.lms == self.lms:
            by_id = self._by_id.get(submitter.lms_id.casefold())
            if self.lms == Lms.MOODLE:
                return self._find_moodle_enrolments(submitter, by_id)
            # Canvas names a group's submission after the group, with the ID of one member.
            if by_id and by_id.group and _get_letters(by_id.group) == _get_letters(submitter.name):
                return [e for e in self.enrolments if e.group == by_id.group]
            if by_id or self.lms in (Lms.CANVAS, Lms.BLACKBOARD):
                return [by_id] if by_id else []
        texts = [submitter.name or submitter.label]
        if submitter.lms in (Lms.BLACKBOARD, Lms.GRADESCOPE):  # the others' IDs are internal
            texts.insert(0, submitter.lms_id)
        for text in texts:
            if len(matches := self._by_key.get(normalise_name(text), [])) == 1:
                return matches
            if matches and submitter.lms == Lms.BRIGHTSPACE:
                raise GradingError(
                    f"The roster has {len(matches)} students named {text}, and a Brightspace "
                    "archive can be matched by name only. Grade this class without --roster."
                )
        # A file that a person named, such as hw1_10234_lee.ipynb, may contain an ID, or a year.
        numbers = (
            []
            if submitter.lms
            else re.findall(r"[A-Za-z]{0,2}(?<!\d)(?!20\d\d\b|20\d\d_)\d{4,}", submitter.label)
        )
        matches = list({e for text in numbers for e in self._by_key.get(normalise_name(text), [])})
        return matches if len(matches) == 1 else []

    def _find_moodle_enrolments(
        self, submitter: Submitter, by_id: Enrolment | None
    ) -> list[Enrolment]:
        # The ID may be a group's, so the name must agree too. An anonymous name is "Participant".
        name = normalise_name(submitter.name)
        if by_id:
            full_name = normalise_name(by_id.submitter.name)
            is_anonymous = name + submitter.lms_id in map(normalise_name, by_id.aliases)
            if is_anonymous or (full_name and name.endswith(full_name)):
                return [by_id]
        return [e for e in self._by_key.get(name, []) if normalise_name(e.submitter.name) != name]


def _get_letters(name: str) -> str:
    """Return a group's name without its digits, which may be mistaken for part of an ID."""
    return "".join(filter(str.isalpha, normalise_name(name)))


def make_file_stems(labels: Iterable[str]) -> dict[str, str]:
    """Return file names that are safe, and distinct even where the file system ignores case."""
    stems = {label: re.sub(r"[^\w-]+", "_", label)[:50] for label in labels}
    counts = Counter(stem.casefold() for stem in stems.values())
    return {
        label: f"{stem}-{compute_digest(label)[:8]}" if counts[stem.casefold()] > 1 else stem
        for label, stem in stems.items()
    }


def normalise_name(text: str) -> str:
    """Return the letters and digits of ``text`` in lower case, as every LMS preserves them."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFC", text).casefold()))
