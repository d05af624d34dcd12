"""heyoka as a peer: its Taylor integrator in batch mode, with a task in each SIMD lane."""

from __future__ import annotations

import copy
import operator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import heyoka
import numpy as np
import solvebench as sb
from numpy.typing import NDArray
from solvebench import Op, ode

FUNCTIONS = {
    Op.ADD: operator.add,
    Op.SUB: operator.sub,
    Op.MUL: operator.mul,
    Op.GATE: operator.mul,
    Op.DIV: operator.truediv,
    Op.POW: operator.pow,
    Op.NEG: operator.neg,
    Op.SQR: lambda a: a**2.0,
    Op.EXPM1: lambda a: 2.0 * heyoka.exp(0.5 * a) * heyoka.sinh(0.5 * a),
    Op.KINK: lambda a: heyoka.expression(0.0),
    Op.LE: heyoka.lte,
    Op.WHERE: heyoka.select,
    Op.MIN: lambda a, b: heyoka.select(heyoka.lt(a, b), a, b),
    Op.MAX: lambda a, b: heyoka.select(heyoka.lt(a, b), b, a),
    Op.ABS: lambda a: heyoka.select(heyoka.lt(a, heyoka.expression(0.0)), -a, a),
} | {
    Op[name.upper()]: getattr(heyoka, name)
    for name in ("atan2", "lt", "eq", "sqrt", "exp", "log", "sin", "cos", "tan", "atan", "tanh")
}
SWITCHES = Op.MIN, Op.MAX, Op.ABS, Op.LT, Op.LE, Op.EQ

# Wider batches share the cost of a call from Python, and wait longer for their slowest lane.
VECTORS = 2
# The order is 1 - ln(tolerance) / 2. Below this one a step costs hardly less, and is much shorter.
LOOSEST_TOLERANCE = 1e-6
# Above this many nodes, unrolled code takes minutes to compile.
MOST_UNROLLED_NODES = 300


def is_still(rhs: sb.Graph, state: int) -> bool:
    slope = rhs.outputs[state]
    return slope is None or (rhs.nodes[slope].op == Op.CONST and rhs.nodes[slope].value == 0)


def equations(rhs: sb.Graph) -> list[tuple[Any, Any]]:
    n = len(rhs.outputs)
    states = [heyoka.expression(f"y{i}") for i in range(n)]
    inputs = [heyoka.time, *states, *(heyoka.par[i] for i in range(rhs.input_count - 1 - n))]
    values: dict[int | None, Any] = {None: heyoka.expression(0.0)}
    moving: set[int] = set()
    for number in rhs.needed():
        node = rhs.nodes[number]
        operands = [values[k] for k in node.operands]
        if moving.intersection(node.operands):
            if node.op in SWITCHES:
                raise sb.Unsupported("a Taylor series cannot cross a switch in time or in a state")
            moving.add(number)
        if node.op == Op.INPUT:
            values[number] = inputs[node.a]
            if node.a == 0 or (node.a <= n and not is_still(rhs, node.a - 1)):
                moving.add(number)
        elif node.op == Op.CONST:
            values[number] = heyoka.expression(node.value)
        elif node.op == Op.POWN:
            values[number] = whole_power(operands[0], int(node.value))
        else:
            values[number] = FUNCTIONS[node.op](*operands)
    return [(state, values[slope]) for state, slope in zip(states, rhs.outputs, strict=True)]


def whole_power(base: Any, n: int) -> Any:
    """By products, since the series of a general power divides by the base, which may be 0."""
    if n <= 1:
        return base ** float(n)
    even = whole_power(base, n // 2) ** 2.0
    return even * base if n % 2 else even


class Taylor(sb.Job):
    def __init__(self, case: sb.Case) -> None:
        super().__init__(case)
        settings, rhs = case.settings, case.graphs["rhs"]
        if settings["stiff"] or settings["fixed_step"] > 0:
            raise sb.Unsupported("it takes only explicit, adaptive steps")
        self.width = VECTORS * heyoka.recommended_simd_size()
        # Its one tolerance is absolute while the states are below 1, and relative above.
        tolerance = min(settings["rtol"], settings["atol"] or 1, LOOSEST_TOLERANCE)
        first = heyoka.taylor_adaptive_batch(
            equations(rhs),
            np.zeros((len(rhs.outputs), self.width)),
            tol=max(tolerance, 2.0**-52),
            fast_math=True,
            force_avx512=True,
            compact_mode=len(rhs.nodes) > MOST_UNROLLED_NODES,
        )
        self.integrators = [first, *(copy.copy(first) for _ in range(1, case.threads))]
        self.pool = ThreadPoolExecutor(case.threads)
        self.limit = int(settings["max_steps"])
        case.metric("threads", case.threads)

    def prepare(self) -> None:
        """If all tasks share a schedule, one call takes a leg and interpolates its observations."""
        size = self.case.size
        shared = len(np.unique(self.case.inputs["first_event"])) == 1
        self.legs = legs = ode.Legs(self.case, at_every_stop=not shared)
        self.tasks = np.minimum(np.arange(size + -size % self.width), size - 1).reshape(
            -1, self.width
        )
        schedules = legs.of_task[self.tasks]
        self.ends = np.ascontiguousarray(legs.ends[schedules].transpose(0, 2, 1))
        self.doses = np.ascontiguousarray(legs.doses[schedules].transpose(0, 2, 3, 1))
        self.dosed = [bool(legs.doses[:, leg].any()) for leg in range(legs.doses.shape[1])]
        self.grids: list[Any] = [None] * legs.ends.shape[1]
        for leg, times in enumerate(legs.times[0] if shared else []):
            begin, end = legs.ends[0, leg - 1] if leg else 0.0, legs.ends[0, leg]
            if (times != end).any():
                grid = np.unique([begin, *times, end])
                self.grids[leg] = np.tile(grid[:, None], self.width), np.searchsorted(grid, times)
        shape = len(self.tasks), *legs.times.shape[1:]
        self.states = np.empty((*shape, legs.doses.shape[2], self.width))
        self.outcomes: list[Any] = [None] * len(self.tasks)

    def upload(self) -> None:
        self.start, self.parameters = (
            np.ascontiguousarray(self.case.inputs[name][:, self.tasks].transpose(1, 0, 2))
            for name in ("start", "parameters")
        )

    def integrate(
        self, integrator: Any, batch: int, lanes: Any, states: NDArray[Any]
    ) -> tuple[list[Any], bool]:
        """Returns each leg's outcomes by lane, and whether all arrived. A failure in one lane stops
        them all. Times are compared and passed as lists, which costs least from Python."""
        state, parameters, outcomes = integrator.state, integrator.pars, []
        integrator.set_time(0.0)
        state[:] = self.start[batch][:, lanes]
        parameters[:] = self.parameters[batch][: len(parameters), lanes]
        for leg, grid in enumerate(self.grids):
            ends = self.ends[batch, leg, lanes].tolist()
            if grid is None:
                integrator.propagate_until(ends, max_steps=self.limit)
                states[leg] = state
            else:
                states[leg] = integrator.propagate_grid(grid[0], max_steps=self.limit)[-1][grid[1]]
            outcomes.append(integrator.propagate_res)
            if integrator.time.tolist() != ends and not arrived(outcomes[-1]):
                if grid is None:
                    states[leg] = np.nan
                return outcomes, False
            if self.dosed[leg]:
                state += self.doses[batch, leg][:, lanes]
        return outcomes, True

    def solve_batch(self, integrator: Any, batch: int) -> None:
        states = self.states[batch]
        outcomes, all_arrived = self.integrate(integrator, batch, slice(None), states)
        self.outcomes[batch] = [outcomes]
        if all_arrived:
            return
        alone = np.empty_like(states)
        self.outcomes[batch] = []
        for lane in range(self.width):
            self.outcomes[batch].append(
                self.integrate(integrator, batch, [lane] * self.width, alone)[0]
            )
            states[..., lane] = alone[..., lane]

    def run(self) -> None:
        batches = iter(range(len(self.tasks)))

        def work(integrator: Any) -> None:
            for batch in batches:
                self.solve_batch(integrator, batch)

        helpers = [self.pool.submit(work, integrator) for integrator in self.integrators[1:]]
        work(self.integrators[0])
        for helper in helpers:
            helper.result()

    def download(self) -> None:
        size = self.case.size
        status, attempts = np.zeros((2, size, len(self.grids)), int)
        for task in range(size):
            tries, lane = self.outcomes[task // self.width], task % self.width
            for leg, lanes in enumerate(tries[lane % len(tries)]):
                status[task, leg] = STATUSES.get(lanes[lane][0], ode.NOT_FINITE)
                attempts[task, leg] = lanes[lane][3]
        states = np.moveaxis(self.states, -1, 1).reshape(-1, *self.states.shape[1:-1])
        self.legs.store(states[:size], status, attempts)

    def release(self) -> None:
        self.pool.shutdown()


ARRIVED = heyoka.taylor_outcome.time_limit
STATUSES = {ARRIVED: ode.OK, heyoka.taylor_outcome.step_limit: ode.MAX_STEPS}


def arrived(lanes: list[Any]) -> bool:
    return all(lane[0] == ARRIVED for lane in lanes)


backend = sb.Backend(
    name="heyoka",
    summary="heyoka's batch Taylor integrator",
    methods=[
        sb.Method("ode", "taylor", Taylor, "Taylor series of high order", options=["threads"])
    ],
    open=lambda selector: sb.open_cpu(selector) | {"library": f"heyoka {heyoka.__version__}"},
    peer=True,
)
