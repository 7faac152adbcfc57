"""Draw the values of a variant, and give each student of a class a different one."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import chdir, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ldfcourse.grading import GradingError
from ldfcourse.grading.checks import fingerprint
from ldfcourse.grading.model.assignment import Values
from ldfcourse.grading.model.check_suite import execute_trusted
from ldfcourse.grading.model.generation import convert_to_builtin, import_generators
from ldfcourse.grading.model.key import Key, VariantBlock
from ldfcourse.grading.model.results import compute_digest
from ldfcourse.grading.model.stamps import Secret, Stamp

MAX_REJECTIONS = 1000
#: How many draws a student gets in search of an answer that no classmate has. An index is a digit.
DRAW_COUNT = 10
#: In units of the last decimal. It admits an answer that was rounded to one more decimal.
_ROUNDING_MARGIN = 0.051


class _Rejection(BaseException):
    """A draw is degenerate. This is no ``Exception``, so that a block cannot catch it."""


@dataclass(frozen=True)
class Variant:
    """One student's values."""

    values: Values
    stamp: Stamp


class VariantGenerator:
    """Executes the variant blocks of a key. Use :func:`open_generator`."""

    def __init__(self, key: Key) -> None:
        self.key = key
        self._answers: dict[tuple[str, ...], Any] = {}
        self._namespaces = {
            name: execute_trusted({block.location: block.source}, self._create_namespace(block))
            for name, block in key.variant_blocks.items()
        }

    def draw_values(self, block_name: str, seed: int) -> dict[str, Any]:
        """Return the first draw from ``seed`` that the block accepts."""
        location = self.key.variant_blocks[block_name].location
        rng = np.random.default_rng(seed)
        for _ in range(MAX_REJECTIONS):
            try:
                values = dict(convert_to_builtin(self._namespaces[block_name]["draw"](rng)))
            except _Rejection:
                continue
            except Exception as error:
                raise GradingError(
                    f"{location}: draw(rng) failed with {type(error).__name__}: {error}."
                ) from error
            names = self.key.assignment.values[block_name]
            if missing := sorted(names.keys() - values.keys()):
                raise GradingError(f"{location}: draw(rng) returns no value for {missing[0]!r}.")
            return {name: values[name] for name in names}
        raise GradingError(f"{location}: it rejected {MAX_REJECTIONS} draws in a row.")

    def list_answer_digests(self, block_name: str, values: Mapping[str, Any]) -> list[str]:
        """Return a hash of the reference answer to each question of a block."""
        block, digests = self.key.variant_blocks[block_name], []
        written = {question.name for question in self.key.assignment.written_questions}
        for name in block.questions:
            answer = None if name in written else self._solve(block, values, name)
            try:
                digests.append(
                    fingerprint(answer) if answer is not None else compute_digest(values)
                )
            except (TypeError, ValueError):  # a function or a ragged list
                digests.append(compute_digest(values if callable(answer) else repr(answer)))
        return [f"{name} {digest}" for name, digest in zip(block.questions, digests, strict=True)]

    def create_variant(self, secret: Secret, student: str, draw_indices: str) -> Variant:
        """Return the variant that a stamp with ``draw_indices`` stands for."""
        blocks = self.key.variant_blocks
        indices = draw_indices.ljust(len(blocks), "0")
        values = {
            name: self._draw_for_student(secret, student, name, int(index))
            for name, index in zip(blocks, indices, strict=False)
        }
        return self._stamp_values(secret, student, draw_indices, values)

    def allocate_variants(
        self, secret: Secret, students: Iterable[str], issued: Collection[Stamp] = ()
    ) -> dict[str, Variant]:
        """Give each student the first draws whose answers no other student has, if possible.

        A student who has one of the ``issued`` stamps keeps it, so a later enrolment alters none.
        """
        name, students = self.key.assignment.name, sorted(set(students))
        signatures = {stamp.signature for stamp in issued}
        variants = {
            student: self.create_variant(secret, student, indices)
            for indices in sorted({stamp.draw_indices for stamp in issued})
            for student in students
            if secret.compute_signature(name, student, indices) in signatures
        }
        counts = Counter(
            digest
            for variant in variants.values()
            for block_name, values in variant.values.items()
            for digest in self.list_answer_digests(block_name, values)
        )
        for block_name, values in self.key.assignment.values.items():  # their answers are public
            counts.update(
                dict.fromkeys(self.list_answer_digests(block_name, values), len(students))
            )
        for student in students:
            if student not in variants:
                draws = {
                    block_name: self._select_draw(secret, student, block_name, counts)
                    for block_name in self.key.variant_blocks
                }
                indices = "".join(str(index) for index, _ in draws.values())
                drawn = {block_name: values for block_name, (_, values) in draws.items()}
                variants[student] = self._stamp_values(secret, student, indices, drawn)
        return variants

    def _select_draw(
        self, secret: Secret, student: str, block_name: str, counts: Counter[str]
    ) -> tuple[int, dict[str, Any]]:
        candidates = []
        for index in range(DRAW_COUNT):
            values = self._draw_for_student(secret, student, block_name, index)
            digests = self.list_answer_digests(block_name, values)
            collision_count = sum(counts[digest] for digest in digests)
            candidates.append((collision_count, index, values, digests))
            if not collision_count:
                break
        _, index, values, digests = min(candidates)
        counts.update(digests)
        return index, values

    def _draw_for_student(
        self, secret: Secret, student: str, block_name: str, index: int
    ) -> dict[str, Any]:
        seed = secret.derive_draw_seed(self.key.assignment.name, student, block_name, index)
        return self.draw_values(block_name, seed)

    def _stamp_values(self, secret: Secret, student: str, indices: str, values: Values) -> Variant:
        signature = secret.compute_signature(self.key.assignment.name, student, indices)
        return Variant(values, Stamp(secret.id, signature, indices, compute_digest(values)[:8]))

    def _create_namespace(self, block: VariantBlock) -> dict[str, Any]:
        helpers = {"require": _require, "fingerprint": _compute_stable_fingerprint}
        return {"np": np, "solve": partial(self._solve, block), **helpers}

    def _solve(self, block: VariantBlock, values: Mapping[str, Any], name: str = "") -> Any:
        """Return the reference answer to the question ``name``, by default the block's first."""
        first = block.questions[0]
        merged = {**self.key.assignment.values[first], **convert_to_builtin(values)}
        key, name = self.key.apply_values({first: merged}), name or first
        end = next(q.answer_cell for q in key.assignment.questions if q.name == name)
        sources = key.assignment.locate_sources("setup", end) | key.locate_solution_sources(name)
        if (cache_key := tuple(sources.values())) not in self._answers:
            self._answers[cache_key] = execute_trusted(sources, {})[name]
        return self._answers[cache_key]


@contextmanager
def open_generator(key: Key) -> Iterator[VariantGenerator]:
    """Yield the key's generator, in the assignment's directory and with ``generators`` on path."""
    key_directory = key.path.parent if key.path else Path()
    with import_generators(key_directory), chdir(key.assignment.directory):
        yield VariantGenerator(key)


def _require(condition: object) -> None:
    if not condition:
        raise _Rejection


def _compute_stable_fingerprint(value: Any, decimals: int = 3) -> str:
    """Return the fingerprint, or reject the draw if rounding could change it."""
    if not isinstance(value, str):
        array, margin = np.asarray(value, dtype=float), _ROUNDING_MARGIN * 10.0**-decimals
        _require(fingerprint(array - margin, decimals) == fingerprint(array + margin, decimals))
    return fingerprint(value, decimals)
