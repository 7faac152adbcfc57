"""Floats encoded as integers of the same order, since LLVM vectorises only integer min and max.

Each operation is a Python definition, and a rule that compiles it for float32 and float64.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    infer_getattr,
    lower_builtin,
    lower_getattr,
    models,
    register_model,
    type_callable,
)

#: A compiled ``Candidate`` has room for the indices below this.
MAX_CANDIDATE_COUNT = 2**15
_MAGNITUDE_MASK = 2**63 - 1


def to_ordinal(value: float) -> int:
    """Return an integer that sorts like the float."""
    bits: Any = np.float64(value).view(np.int64)
    return bits ^ _MAGNITUDE_MASK if bits < 0 else bits


def from_ordinal(ordinal: int) -> float:
    """Invert ``to_ordinal``."""
    return np.int64(ordinal ^ _MAGNITUDE_MASK if ordinal < 0 else ordinal).view(np.float64)


@dataclass(frozen=True, order=True)
class Candidate:
    """A score and an index, ordered by score, so that ``max`` keeps the best one.

    Compiled code holds both in one integer of the score's width, where the index replaces the
    score's last 15 bits. It orders negative scores below all others, but not among themselves.
    """

    score: float
    index: int


class _CandidateType(types.Type):
    def __init__(self, score_type: types.Float) -> None:
        self.score_type = score_type
        super().__init__(f"candidate({score_type})")


type_callable(to_ordinal)(lambda _: lambda value: types.Integer.from_bitwidth(value.bitwidth))
type_callable(from_ordinal)(lambda _: lambda ordinal: getattr(types, f"float{ordinal.bitwidth}"))
type_callable(Candidate)(lambda _: lambda score, index: _CandidateType(score))
type_callable(max)(lambda _: lambda a, b: a if isinstance(a, _CandidateType) and a == b else None)


def _emit_magnitude_flip(builder: Any, bits: Any) -> Any:
    """Invert all bits but the sign, if the sign is set."""
    flipped = builder.xor(bits, bits.type(2 ** (bits.type.width - 1) - 1))
    return builder.select(builder.icmp_signed("<", bits, bits.type(0)), flipped, bits)


@lower_builtin(to_ordinal, types.Float)
def _lower_to_ordinal(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
    bits = builder.bitcast(operands[0], context.get_value_type(signature.return_type))
    return _emit_magnitude_flip(builder, bits)


@lower_builtin(from_ordinal, types.Integer)
def _lower_from_ordinal(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
    bits = _emit_magnitude_flip(builder, operands[0])
    return builder.bitcast(bits, context.get_value_type(signature.return_type))


@infer_getattr
class _CandidateAttributes(AttributeTemplate):
    key = _CandidateType

    def generic_resolve(self, candidate_type: Any, name: str) -> Any:  # type: ignore[override]
        return {"score": candidate_type.score_type, "index": types.int64}.get(name)


@register_model(_CandidateType)
class _CandidateModel(models.PrimitiveModel):
    def __init__(self, manager: Any, candidate_type: _CandidateType) -> None:
        super().__init__(manager, candidate_type, ir.IntType(candidate_type.score_type.bitwidth))


@lower_builtin(Candidate, types.Float, types.Integer)
def _lower_constructor(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
    (score, index), integer = operands, context.get_value_type(signature.return_type)
    score_bits = builder.and_(builder.bitcast(score, integer), integer(-MAX_CANDIDATE_COUNT))
    return builder.or_(score_bits, builder.trunc(index, integer))


@lower_builtin(max, _CandidateType, _CandidateType)
def _lower_max(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
    return builder.select(builder.icmp_signed(">", *operands), *operands)


@lower_getattr(_CandidateType, "score")
def _lower_score(context: Any, builder: Any, candidate_type: Any, bits: Any) -> Any:
    score_bits = builder.and_(bits, bits.type(-MAX_CANDIDATE_COUNT))
    return builder.bitcast(score_bits, context.get_value_type(candidate_type.score_type))


@lower_getattr(_CandidateType, "index")
def _lower_index(context: Any, builder: Any, candidate_type: Any, bits: Any) -> Any:
    return builder.zext(builder.and_(bits, bits.type(MAX_CANDIDATE_COUNT - 1)), ir.IntType(64))
