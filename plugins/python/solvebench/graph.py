"""An expression graph, and the same graph as a function over any array library."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, NamedTuple


class Op(IntEnum):
    """sb_op, where plugin.h says what each means."""

    INPUT, CONST, ADD, SUB, MUL, DIV, POW, ATAN2, MIN, MAX, LT, LE, EQ, GATE, NEG = range(15)
    SQR, POWN, SQRT, EXP, EXPM1, LOG, SIN, COS, TAN, ATAN, TANH, ABS, KINK, WHERE = range(15, 29)


class Node(NamedTuple):
    op: Op
    a: int
    b: int
    c: int
    value: float
    lo: float
    hi: float

    @property
    def operands(self) -> tuple[int, ...]:
        if self.op <= Op.CONST:
            return ()
        if self.op <= Op.GATE:
            return self.a, self.b
        return (self.a, self.b, self.c) if self.op == Op.WHERE else (self.a,)


# These take a Python number beside an array.
OPERATORS = {
    Op.ADD: "{0} + {1}",
    Op.SUB: "{0} - {1}",
    Op.MUL: "{0} * {1}",
    Op.DIV: "{0} / {1}",
    Op.POW: "{0} ** {1}",
    Op.LT: "{0} < {1}",
    Op.LE: "{0} <= {1}",
    Op.EQ: "{0} == {1}",
    Op.NEG: "-{0}",
    Op.SQR: "{0} * {0}",
    Op.POWN: "{0} ** {n}",
}

# PyTorch's take only arrays. The names are those that NumPy, JAX and PyTorch share.
FUNCTIONS = {
    Op.ATAN2: "xp.arctan2({0}, {1})",
    Op.MIN: "xp.fmin({0}, {1})",
    Op.MAX: "xp.fmax({0}, {1})",
    Op.GATE: "xp.where({0} == 0, {0}, {0} * {1})",
    Op.SQRT: "xp.sqrt({0})",
    Op.EXP: "xp.exp({0})",
    Op.EXPM1: "xp.expm1({0})",
    Op.LOG: "xp.log({0})",
    Op.SIN: "xp.sin({0})",
    Op.COS: "xp.cos({0})",
    Op.TAN: "xp.tan({0})",
    Op.ATAN: "xp.arctan({0})",
    Op.TANH: "xp.tanh({0})",
    Op.ABS: "xp.abs({0})",
    Op.KINK: "xp.full_like(x[0], 0.0)",
    Op.WHERE: "xp.where({0}, {1}, {2})",
}


@dataclass(frozen=True)
class Graph:
    input_count: int
    nodes: Sequence[Node]
    outputs: Sequence[int | None]  # None is an output that is zero whatever the inputs are.

    def needed(self) -> list[int]:
        """The nodes that the outputs depend on, in order."""
        wanted = {output for output in self.outputs if output is not None}
        for number in reversed(range(len(self.nodes))):
            if number in wanted:
                wanted.update(self.nodes[number].operands)
        return sorted(wanted)

    def source(self) -> str:
        """Straight-line Python that defines graph(x), with `xp`, `inf` and `nan` free."""
        lines = [f"v{number} = {self._expression(number)}" for number in self.needed()]
        lines.append("zero = xp.full_like(x[0], 0.0)")
        outputs = ["zero" if output is None else self._array(output) for output in self.outputs]
        lines.append(f"return xp.stack([{', '.join(outputs)}])")
        return "\n    ".join(["def graph(x):", *lines]) + "\n"

    def function(self, xp: Any) -> Callable[[Any], Any]:
        """The graph over a namespace such as numpy, jax.numpy or torch, which may trace it.

        x[i] is input i: a scalar, or an array over a batch. The outputs are stacked likewise.
        """
        scope = {"xp": xp, "inf": float("inf"), "nan": float("nan")}
        exec(compile(self.source(), "<graph>", "exec"), scope)
        function: Callable[[Any], Any] = scope["graph"]
        return function

    def _array(self, number: int) -> str:
        constant = self.nodes[number].op == Op.CONST
        return f"xp.full_like(x[0], v{number})" if constant else f"v{number}"

    def _expression(self, number: int) -> str:
        node = self.nodes[number]
        if node.op == Op.INPUT:
            return f"x[{node.a}]"
        if node.op == Op.CONST:
            return repr(node.value)
        if node.op in OPERATORS and any(self.nodes[k].op != Op.CONST for k in node.operands):
            operands = [f"v{k}" for k in node.operands]
        else:
            operands = [self._array(k) for k in node.operands]
        pattern = OPERATORS.get(node.op) or FUNCTIONS[node.op]
        return pattern.format(*operands, n=int(node.value) if node.op == Op.POWN else None)
