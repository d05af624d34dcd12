"""PTX's opcodes, and the names of the engine's operations for them.

An operation has PTX's name with underscores, as in mul_lo_s32. A modifier that nothing accounts for
stays in the name, so that the engine does not know the operation and faults on coming to it.
"""

import re
from functools import cache
from typing import NamedTuple

TYPE = re.compile(r"[bsuf](8|16|32|64)|pred")
# Addresses name their own space, and the simulator has no caches and never reorders.
MEMORY_HINT = re.compile(
    r"global|shared(::cta)?|local|const|nc|c[agsv]|lu|w[bt]|L[12]::\w+|v[24]|weak|cta|gpu|sys"
)
ATOMIC_ORDERS = {"volatile", "relaxed", "acquire", "release", "acq_rel"}


class Opcode(NamedTuple):
    text: str
    stem: str
    modifiers: tuple[str, ...]
    types: tuple[str, ...]


@cache
def opcode(text: str) -> Opcode:
    stem, *parts = text.split(".")
    types = tuple(part.replace("b", "u") for part in parts if TYPE.fullmatch(part))
    return Opcode(text, stem, tuple(part for part in parts if not TYPE.fullmatch(part)), types)


@cache
def operation(op: Opcode, *dropped: str) -> str:
    kept = (part for part in op.modifiers if part not in dropped)
    return "_".join([op.stem, *kept, *op.types])


@cache
def access(op: Opcode, stem: str) -> str:
    kept = [m for m in op.modifiers if m not in ATOMIC_ORDERS and not MEMORY_HINT.fullmatch(m)]
    if stem != "atom" and ATOMIC_ORDERS.intersection(op.modifiers):
        kept.append("volatile")
    if stem == "atom" and op.types == ("f32",) and "shared" not in op.modifiers:
        kept.append("ftz")
    return "_".join([stem, *kept, *op.types])
