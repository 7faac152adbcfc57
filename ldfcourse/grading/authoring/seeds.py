"""Test a key on many variants and hidden inputs, and against answers that only memorise."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ldfcourse.grading import GradingError
from ldfcourse.grading.evaluation.local import load_answer, run_checks_locally
from ldfcourse.grading.model.check_suite import CheckSuite, WeightedCheck, load_check_suite
from ldfcourse.grading.model.generation import derive_seed
from ldfcourse.grading.model.key import Key
from ldfcourse.grading.model.results import QuestionResult
from ldfcourse.grading.model.variants import VariantGenerator, open_generator
from ldfcourse.grading.rpc import call_locally, encode

#: Wrong answers, and questions in which only the hidden inputs vary, get every tenth seed.
SEED_STRIDE = 10
#: The fraction of seeds on which the answer to the previous variant may pass.
MAX_COPY_PASS_RATE = 0.05


@dataclass
class SeedReport:
    """The faults, and how many different answers each varying question had."""

    faults: list[str] = field(default_factory=list)
    answer_counts: dict[str, int] = field(default_factory=dict)


def validate_seeds(key: Key, seed_count: int) -> SeedReport:
    """Test the questions whose values or hidden inputs depend on the secret."""
    try:
        # A wrong answer may overflow, which is no fault of the key.
        with open_generator(key) as generator, np.errstate(all="ignore"):
            validator = _SeedValidator(generator)
            for index in range(seed_count if validator.names else 0):
                validator.validate_seed(index)
            return validator.make_report(seed_count)
    except GradingError as error:
        return SeedReport([str(error)])


def find_memorisable_questions(suite: CheckSuite) -> Iterator[str]:
    """Yield a fault for each function that earns points by repeating known results.

    If the hidden inputs depend on the secret, the results on the public ones count as known.
    """
    is_seeded = suite.key.draws_hidden_inputs
    secret_suite = load_check_suite(replace(suite.key, hidden_seed=1)) if is_seeded else suite
    for question in suite.assignment.code_questions if suite.has_partial_credit else ():
        name = question.name
        if name not in suite.hidden or not callable(solution := suite.get_solution(name)):
            continue
        visible = _record_calls(suite.visible[name], solution)
        recorded = visible | _record_calls(suite.hidden[name] if is_seeded else [], solution)
        for default in visible.values():

            def look_up(
                *args: Any, table: Any = recorded, default: Any = default, **kw: Any
            ) -> Any:
                return table.get(_serialise_arguments(args, kw), default)

            if passed := _list_passed_hidden(run_checks_locally(secret_suite, name, look_up)):
                yield f"{suite.key.path}: a memorised result of {name} passes the check {passed}"
                break


class _SeedValidator:
    def __init__(self, generator: VariantGenerator) -> None:
        self._generator, self._key = generator, generator.key
        hidden = load_check_suite(self._key).hidden if self._key.draws_hidden_inputs else {}
        self._varying = self._key.varying_questions
        self.names = [
            question.name
            for question in self._key.assignment.code_questions
            if question.name in self._varying or question.name in hidden
        ]
        self._seeds_by_fault: dict[str, list[int]] = defaultdict(list)
        self._digests: dict[str, set[str]] = defaultdict(set)
        self._previous_answers: dict[str, Any] = {}
        self._copy_pass_counts = Counter[str]()

    def validate_seed(self, index: int) -> None:
        seed = derive_seed(b"check-key", self._key.assignment.name, index)
        values = {}
        for block_name, block in self._key.variant_blocks.items():
            values[block_name] = self._generator.draw_values(block_name, seed)
            digests = self._generator.list_answer_digests(block_name, values[block_name])
            for name, digest in zip(block.questions, digests, strict=True):
                self._digests[name].add(digest)
        suite = load_check_suite(replace(self._key.apply_values(values), hidden_seed=seed))
        is_full_test = index % SEED_STRIDE == 0
        for name in self.names:
            faults = (
                [*self._test_solution(suite, name)] if is_full_test or name in self._varying else []
            )
            if is_full_test:
                faults += _test_wrong_answers(suite, name)
            for fault in faults:
                self._seeds_by_fault[fault].append(index)

    def make_report(self, seed_count: int) -> SeedReport:
        faults = [
            f"{fault}, on {len(seeds)} seeds, of which the first is {seeds[0]}"
            for fault, seeds in self._seeds_by_fault.items()
        ]
        faults += [
            f"{self._key.path}: the answer to {name} from another variant passes on {count} of "
            f"{seed_count} seeds. Draw from more values"
            for name, count in self._copy_pass_counts.items()
            if count > MAX_COPY_PASS_RATE * seed_count
        ]
        return SeedReport(faults, {name: len(own) for name, own in self._digests.items()})

    def _test_solution(self, suite: CheckSuite, name: str) -> Iterator[str]:
        answer = suite.get_solution(name)
        if not (result := run_checks_locally(suite, name, answer)).passed:
            yield f"the key's own solution to {name} fails with {result.hint!r}"
        if name in self._previous_answers:
            copied = run_checks_locally(suite, name, self._previous_answers[name])
            self._copy_pass_counts[name] += copied.passed
        if name in self._varying and not callable(answer):
            self._previous_answers[name] = answer


def _test_wrong_answers(suite: CheckSuite, name: str) -> Iterator[str]:
    (question,) = (q for q in suite.assignment.code_questions if q.name == name)

    def evaluate_source(source: str) -> QuestionResult:
        try:
            answer = load_answer(suite, name, source)
        except GradingError as error:  # a wrong answer may raise an error
            return QuestionResult(False, str(error))
        return run_checks_locally(suite, name, answer)

    stub = suite.assignment.cells[question.answer_cell].source
    # The public inputs run under every secret, so other inputs can only lower a score.
    is_varying = name in suite.key.varying_questions
    if is_varying and evaluate_source(stub).compute_score(question.points):
        location = suite.assignment.locate_cell(question.answer_cell)
        yield f"{location}: the blank answer to {name} earns points"
    for wrong in suite.key.wrong:
        if wrong.question == name and (is_varying or wrong.points):
            score = evaluate_source(wrong.source).compute_score(question.points)
            if score == question.points:
                yield f"{wrong.location}: this wrong answer passes"
            elif wrong.points not in (None, score):
                yield f"{wrong.location}: it earns {score:g} points, not {wrong.points:g}"


def _record_calls(checks: list[WeightedCheck], solution: Any) -> dict[str, Any]:
    recorded = {}

    def record_call(*args: Any, **kwargs: Any) -> Any:
        arguments = _serialise_arguments(args, kwargs)  # before the solution can change them
        recorded[arguments] = solution(*args, **kwargs)
        return recorded[arguments]

    for check in checks:
        check.function(call_locally(lambda: record_call))
    return recorded


def _serialise_arguments(args: Any, kwargs: Any) -> str:
    return json.dumps(encode((args, kwargs), []))


def _list_passed_hidden(result: QuestionResult) -> str:
    passed = [c.title for c in result.checks if c.is_hidden and c.points and not c.hint]
    return " and ".join(map(repr, passed))
