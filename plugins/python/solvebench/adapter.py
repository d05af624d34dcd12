"""Turns a Backend into the table of functions that the harness calls."""

from __future__ import annotations

import ctypes
import itertools
import sys
from collections.abc import Callable
from numbers import Real
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import Backend, BadInput, Case, Job, Method, Unavailable, Unsupported, abi
from .graph import Graph, Node, Op

DTYPES: dict[int, type[Any]] = {abi.F64: np.float64, abi.F32: np.float32, abi.I32: np.int32}
PRECISIONS = {"f64": abi.F64, "f32": abi.F32}
REFUSALS = {
    BadInput: abi.ERR_INPUT,
    Unsupported: abi.ERR_UNSUPPORTED,
    Unavailable: abi.ERR_UNAVAILABLE,
}


def view(array: abi.Array, writable: bool) -> NDArray[Any]:
    dtype = np.dtype(DTYPES[array.type])
    memory = (ctypes.c_char * (array.rows * array.cols * dtype.itemsize)).from_address(array.data)
    buffer = memoryview(memory) if writable else memoryview(memory).toreadonly()
    return np.frombuffer(buffer, dtype).reshape(array.rows, array.cols)


def read_graph(graph: abi.Graph) -> Graph:
    nodes = [
        Node(Op(node.op), node.a, node.b, node.c, node.value, node.lo, node.hi)
        for node in graph.nodes[: graph.node_count]
    ]
    outputs = [None if k == abi.ZERO_NODE else k for k in graph.outputs[: graph.output_count]]
    return Graph(graph.input_count, nodes, outputs)


def read_case(spec: abi.Case, metric: Callable[[str, float], None]) -> Case:
    def named(pointers: Any, count: int) -> list[tuple[str, Any]]:
        return [(pointer[0].name.decode(), pointer[0]) for pointer in pointers[:count]]

    return Case(
        family=spec.family.decode(),
        method=spec.method.decode(),
        dtype=DTYPES[spec.precision],
        size=spec.size,
        graphs={name: read_graph(graph) for name, graph in named(spec.graphs, spec.graph_count)},
        inputs={name: view(a, False) for name, a in named(spec.inputs, spec.input_count)},
        outputs={name: view(a, True) for name, a in named(spec.outputs, spec.output_count)},
        settings={s.name.decode(): s.value for s in spec.settings[: spec.setting_count]},
        options={
            option.key.decode(): option.value.decode(errors="replace")
            for option in spec.options[: spec.option_count]
        },
        metric=metric,
    )


def claim(method: Method) -> abi.Method:
    if not set(method.precisions) <= PRECISIONS.keys():
        raise ValueError(f"the precisions of {method.name} must be a list of 'f64' and 'f32'")
    flags = (
        abi.METHOD_BOUND * method.bound
        | abi.METHOD_VARIES * method.varies
        | abi.METHOD_LOOSE * method.loose
    )
    if isinstance(method.options, str) or isinstance(method.features, str):
        raise ValueError(f"the options and features of {method.name} must be lists")
    words = [*method.options, *(f"+{feature}" for feature in method.features)]
    return abi.Method(
        family=method.family.encode(),
        name=method.name.encode(),
        precisions=sum(PRECISIONS[name] for name in set(method.precisions)),
        flags=flags,
        options=",".join(words).encode(),
        summary=method.summary.encode(),
    )


class Adapter:
    """`table` is valid for as long as the adapter lives. The harness knows a job by its number."""

    def __init__(self, module: ModuleType, explain: Callable[[BaseException], str]) -> None:
        backend = getattr(module, "backend", None)
        if not isinstance(backend, Backend):
            raise ValueError(f"{module.__file__} must set `backend` to a solvebench.Backend")
        self.backend = backend
        self.explain = explain
        self.host: Any = None
        self.jobs: dict[int, Job] = {}
        self.numbers = itertools.count(1)
        self.table = abi.Backend(
            struct_size=ctypes.sizeof(abi.Backend),
            abi_major=abi.ABI_MAJOR,
            name=backend.name.encode(),
            summary=backend.summary.encode(),
            flags=abi.BACKEND_PEER * backend.peer,
            method_count=len(backend.methods),
            methods=(abi.Method * len(backend.methods))(*map(claim, backend.methods)),
            open=abi.Open(self.guarded(self.open)),
            close=abi.End(lambda device: None),
            create=abi.Create(self.guarded(self.create)),
            run=abi.Run(self.guarded(self.run)),
            release=abi.End(self.release),
        )
        for name in abi.STEPS.split():
            if any(getattr(m.job, name) is not getattr(Job, name) for m in backend.methods):
                setattr(self.table, name, abi.Step(self.guarded(self.step(name))))

    def guarded(self, slot: Callable[..., None]) -> Callable[..., int]:
        """The slot with C's last argument and result: an sb_error, and a status."""

        def call(*arguments: Any) -> int:
            try:
                slot(*arguments[:-1])
            except BaseException as failure:
                status, message = self.judge(failure)
                arguments[-1][0].message = message.encode(errors="replace")[: abi.MESSAGE_BYTES - 1]
                return status
            return abi.OK

        return call

    def judge(self, failure: BaseException) -> tuple[int, str]:
        for kind, status in REFUSALS.items():
            if isinstance(failure, kind):
                return status, str(failure)
        memory = isinstance(failure, MemoryError)
        return abi.ERR_MEMORY if memory else abi.ERR_FAILED, self.explain(failure)

    def open(self, host: Any, selector: bytes, _device: int) -> None:
        self.host = host
        for key, value in self.backend.open(selector.decode(errors="replace")).items():
            host[0].fact(host, key.encode(), str(value).encode())

    def metric(self, name: str, value: float) -> None:
        self.host[0].metric(self.host, name.encode(), float(value))

    def create(self, _device: int, spec: Any, job: Any) -> None:
        case = read_case(spec[0], self.metric)
        methods = {(method.family, method.name): method for method in self.backend.methods}
        number = next(self.numbers)
        self.jobs[number] = methods[case.family, case.method].job(case)
        job[0] = number

    def run(self, number: int, device_time_s: Any) -> None:
        seconds = self.jobs[number].run()
        if seconds is None:
            return
        if not isinstance(seconds, Real):
            raise TypeError("run may return only seconds; its answers belong in case.outputs")
        device_time_s[0] = float(seconds)

    def step(self, name: str) -> Callable[[int], None]:
        return lambda number: getattr(self.jobs[number], name)()

    def release(self, number: int) -> None:
        self.jobs.pop(number).release()
        sys.stdout.flush()
