"""JAX as a peer: diffrax and optimistix, under vmap and jit.

The members of a vmap wait for the slowest. So on a CPU the batch goes in small chunks, which the
threads share; a GPU takes it whole.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import solvebench as sb
from numpy.typing import NDArray
from solvebench import ode

# -P threads counts every core in use, so XLA gets no pool of its own. Rivals share a GPU's memory.
os.environ.setdefault("PJRT_NPROC", "1")
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

import diffrax
import jax
import jax.numpy as jnp
import lineax
import optimistix

jax.config.update("jax_enable_x64", True)
jax.config.update("jax_cpu_enable_async_dispatch", False)

SOLVED, MAX_ITERATIONS, SINGULAR, NOT_FINITE, STALLED = range(5)


def open_device(selector: str) -> dict[str, str]:
    devices = jax.devices("cpu" if selector == "cpu" else None)
    number = int(selector) if selector.isdecimal() else 0
    on_gpu = devices[0].platform != "cpu"
    known = selector.isdecimal() or selector in ("", "gpu" if on_gpu else "cpu")
    if not known or number >= len(devices):
        raise sb.Unavailable(f"no device '{selector}': JAX has {len(devices)}, from 0")
    jax.config.update("jax_default_device", devices[number])
    facts = sb.open_cpu("") | {"gpu": str(int(on_gpu))}
    facts["library"] = ", ".join(
        f"{m.__name__} {m.__version__}" for m in (jax, diffrax, optimistix)
    )
    return facts | {"device": devices[number].device_kind} if on_gpu else facts


class Batch(sb.Job):
    """Maps one function over the first axis of its arguments."""

    def compile(self, solve: Callable[..., Any], cpu_chunk: int) -> None:
        self.device = jax.config.jax_default_device
        on_cpu = self.device.platform == "cpu"
        self.chunk = max(1, min(self.case.size, cpu_chunk) if on_cpu else self.case.size)
        self.pool = ThreadPoolExecutor(self.case.threads)
        self.spread = self.pool.map if on_cpu and self.case.threads > 1 else map
        if on_cpu:
            self.case.metric("threads", self.case.threads)
        shapes = [
            jax.ShapeDtypeStruct((self.chunk, *a.shape[1:]), a.dtype) for a in self.arguments()
        ]
        if self.case.size > 0:
            self.compiled = jax.jit(jax.vmap(solve)).lower(*shapes).compile()

    def arguments(self) -> list[NDArray[Any]]:
        raise NotImplementedError

    def store(self, *results: NDArray[Any]) -> None:
        raise NotImplementedError

    def upload(self) -> None:
        size, arguments = self.case.size, self.arguments()
        items = [
            np.minimum(np.arange(k, k + self.chunk), size - 1) for k in range(0, size, self.chunk)
        ]
        chunks = [[argument[some] for argument in arguments] for some in items]
        self.chunks = jax.block_until_ready(jax.device_put(chunks, self.device))

    def run(self) -> None:
        def solve(chunk: list[Any]) -> Any:
            return jax.block_until_ready(self.compiled(*chunk))

        self.results = list(self.spread(solve, self.chunks))

    def download(self) -> None:
        if self.case.size > 0:
            parts = zip(*self.results, strict=True)
            self.store(*(np.concatenate(part)[: self.case.size] for part in parts))

    def release(self) -> None:
        self.pool.shutdown()


class Roots(Batch):
    def __init__(self, case: sb.Case) -> None:
        super().__init__(case)
        residual = case.graphs["residual"].function(jnp)
        tolerance, limit = case.settings["tolerance"], int(case.settings["max_iterations"])
        # Its rtol applies only to the step, which the family's test leaves free.
        newton = optimistix.Newton(rtol=1e100, atol=tolerance, linear_solver=lineax.LU())

        def f(x: Any, parameters: Any) -> Any:
            return residual([*x, *parameters])

        def solve(start: Any, parameters: Any) -> Any:
            found = optimistix.root_find(f, newton, start, parameters, max_steps=limit, throw=False)
            x, steps = found.value, found.stats["num_steps"]
            status = jnp.select(
                [
                    ~jnp.isfinite(x).all(),
                    (abs(f(x, parameters)) <= tolerance).all(),
                    steps >= limit,
                    found.result == optimistix.RESULTS.singular,
                ],
                [NOT_FINITE, SOLVED, MAX_ITERATIONS, SINGULAR],
                STALLED,
            )
            return x, status, steps

        self.compile(solve, cpu_chunk=256)

    def arguments(self) -> list[NDArray[Any]]:
        return [self.case.inputs[name].T for name in ("start", "parameters")]

    def store(self, *results: NDArray[Any]) -> None:
        for name, result in zip(("x", "status", "iterations"), results, strict=True):
            self.case.outputs[name][:] = result.T


def choose_stepper(case: sb.Case) -> Any:
    stiff, name = case.settings["stiff"] != 0, case.method
    if name == "auto":
        name = "kvaerno5" if stiff else "dopri8" if case.settings["rtol"] < 1e-7 else "tsit5"
    if case.settings["fixed_step"] > 0:
        raise sb.Unsupported("it takes no fixed step")
    if stiff and name != "kvaerno5":
        raise sb.Unsupported(f"{name} is explicit, and the model is stiff")
    if not stiff and name == "kvaerno5":
        raise sb.Unsupported("kvaerno5 is for stiff models")
    return {"tsit5": diffrax.Tsit5, "dopri8": diffrax.Dopri8, "kvaerno5": diffrax.Kvaerno5}[name]()


class Ensemble(Batch):
    def __init__(self, case: sb.Case) -> None:
        super().__init__(case)
        self.stepper = choose_stepper(case)
        # The implicit stepper's interpolant is too coarse to take observations from.
        self.legs = ode.Legs(case, at_every_stop=case.settings["stiff"] != 0)
        rhs = case.graphs["rhs"].function(jnp)
        self.term = diffrax.ODETerm(lambda t, y, parameters: rhs([t, *y, *parameters]))
        self.compile(self.solve, cpu_chunk=64)

    def integrate(self, begin: Any, end: Any, h: Any, y: Any, parameters: Any, times: Any) -> Any:
        settings = self.case.settings
        controller = diffrax.PIDController(
            settings["rtol"],
            settings["atol"],
            dtmin=jnp.minimum(2**-52 * end, 2**-20 * h),
            force_dtmin=False,
        )
        saves = [diffrax.SubSaveAt(t1=True)]
        if not (self.legs.times == self.legs.ends[..., None]).all():
            saves.append(diffrax.SubSaveAt(ts=times))
        return diffrax.diffeqsolve(
            self.term,
            self.stepper,
            begin,
            end,
            h,
            y,
            parameters,
            saveat=diffrax.SaveAt(subs=saves),
            stepsize_controller=controller,
            adjoint=diffrax.ForwardMode(),
            max_steps=int(settings["max_steps"]),
            throw=False,
        )

    def solve(self, start: Any, parameters: Any, first_step: Any, *legs: Any) -> Any:
        def take_leg(carried: Any, leg: Any) -> Any:
            (t, y, alive), (end, times, doses) = carried, leg
            end, times = jnp.where(alive, end, t), jnp.where(alive, times, t)
            solution = self.integrate(t, end, first_step, y, parameters, times)
            status = jnp.select(
                [
                    solution.result == diffrax.RESULTS.successful,
                    solution.result == diffrax.RESULTS.max_steps_reached,
                    ~jnp.isfinite(y).all() | ~jnp.isfinite(self.term.vf(t, y, parameters)).all(),
                ],
                [ode.OK, ode.MAX_STEPS, ode.NOT_FINITE],
                ode.STEP_UNDERFLOW,
            )
            last = jnp.where(status == ode.OK, solution.ys[0][0], jnp.nan)
            states = solution.ys[1] if len(solution.ys) > 1 else jnp.tile(last, (len(times), 1))
            states = jnp.where((times == t)[:, None], y, states)
            carried = end, last + doses, alive & (status == ode.OK)
            return carried, (states, status, solution.stats["num_steps"])

        return jax.lax.scan(take_leg, (0.0, start, True), legs)[1]

    def arguments(self) -> list[NDArray[Any]]:
        inputs, legs = self.case.inputs, self.legs
        tables = [table[legs.of_task] for table in (legs.ends, legs.times, legs.doses)]
        return [inputs["start"].T, inputs["parameters"].T, inputs["first_step"][0], *tables]

    def store(self, *results: NDArray[Any]) -> None:
        self.legs.store(*results)


STEPPERS = {
    "auto": "kvaerno5 for a stiff model, dopri8 if rtol is below 1e-7, and otherwise tsit5",
    "tsit5": "diffrax's 5(4) pair of Tsitouras",
    "dopri8": "diffrax's 8(7) pair of Dormand and Prince",
    "kvaerno5": "diffrax's implicit method of order 5",
}

backend = sb.Backend(
    name="jax",
    summary="diffrax and optimistix, under vmap and jit",
    methods=[
        sb.Method("nonlinear", "newton", Roots, "optimistix's, with LU", options=["threads"]),
        *(
            sb.Method("ode", name, Ensemble, text, options=["threads"])
            for name, text in STEPPERS.items()
        ),
    ],
    open=open_device,
    peer=True,
)
