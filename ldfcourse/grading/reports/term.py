"""Lay out term.csv: one row per student, with a weighted total over all assignments."""

from collections import Counter, defaultdict
from statistics import fmean

from ldfcourse.grading.files import escape_formula, format_number, format_table
from ldfcourse.grading.gradebook.records import AssignmentRecord, Row, Status
from ldfcourse.grading.model.students import Lms, Submitter, normalise_name


def compute_weights(records: dict[str, AssignmentRecord]) -> dict[str, float]:
    """Return each assignment's share of the term. Until weights are set, its points decide.

    An assignment that was added after the weights were set has their mean.
    """
    stated = [record.weight for record in records.values() if record.weight is not None]
    weights = {
        name: (fmean(stated) if stated else record.assignment.points)
        if record.weight is None
        else record.weight
        for name, record in records.items()
    }
    return {name: weight / (sum(weights.values()) or 1) for name, weight in weights.items()}


def render_term_sheet(records: dict[str, AssignmentRecord], rows: list[Row]) -> bytes:
    """Return the content of term.csv. Missing work counts as 0, and excused work not at all."""
    weights = compute_weights(records)
    table = [["student", "id", *records, "percent", "missing", "incomplete"]]
    for (name, term_id), own in sorted(_group_by_person(rows).items()):
        totals = {a: own[a].final_total if a in own else None for a in records}
        excused = {a for a, row in own.items() if row.status[0] is Status.EXCUSED}
        counted = [assignment for assignment in records if assignment not in excused]
        earned = sum(weights[a] * (totals[a] or 0) / records[a].assignment.points for a in counted)
        available = sum(weights[assignment] for assignment in counted)
        percent = round(100 * earned / available, 2) if available else None
        submitted = {a: row for a, row in own.items() if row.status[0] is not Status.MISSING}
        missing = [assignment for assignment in records if assignment not in submitted]
        incomplete = [
            assignment
            for assignment, row in sorted(submitted.items())
            if assignment not in excused and (row.unmarked_count or row.status[0] is not Status.OK)
        ]
        numbers = [Status.EXCUSED if a in excused else format_number(totals[a]) for a in records]
        numbers.append(format_number(percent))
        texts = map(escape_formula, [name, term_id])
        table.append([*texts, *numbers, " ".join(missing), " ".join(incomplete)])
    return format_table(table)


def _group_by_person(rows: list[Row]) -> dict[tuple[str, str], dict[str, Row]]:
    """Join each person's rows by their ID or, since Moodle's differs by assignment, their name."""
    identities: list[tuple[Submitter, str, Row]] = []
    for row in rows:
        if row.record:
            identities += [(e.submitter, e.term_id, row) for e in row.enrolments] or [
                (
                    row.submitter,
                    "" if row.submitter.lms == Lms.MOODLE else row.submitter.lms_id,
                    row,
                )
            ]
    ids_by_name, names_by_id = defaultdict(set), {}
    for submitter, term_id, row in identities:
        if term_id:
            ids_by_name[normalise_name(submitter.name)].add(term_id)
            if row.enrolments or term_id not in names_by_id:  # the roster spells names properly
                names_by_id[term_id] = submitter.name if row.enrolments else submitter.label

    keys = []
    for submitter, term_id, _ in identities:
        if len(candidates := ids_by_name[normalise_name(submitter.name)]) == 1 and submitter.name:
            term_id = term_id or min(candidates)
        keys.append((names_by_id.get(term_id) or submitter.name or submitter.label, term_id))
    # Namesakes without an ID cannot be told apart, so each of their rows stays separate.
    counts = Counter(
        (key, row.assignment_name) for key, (_, _, row) in zip(keys, identities, strict=True)
    )
    ambiguous = {key for (key, _), count in counts.items() if count > 1}
    people: dict[tuple[str, str], dict[str, Row]] = defaultdict(dict)
    for key, (_, _, row) in zip(keys, identities, strict=True):
        people[(row.student, key[1]) if key in ambiguous else key][row.assignment_name] = row
    return people
