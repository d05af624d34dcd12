"""A backend to copy: Newton's method on a whole batch at once, in NumPy.

solvebench check --backend ./numpy_newton.py
"""

import numpy as np
import solvebench as sb

SOLVED, MAX_ITERATIONS, SINGULAR, NOT_FINITE = range(4)  # As in solvebench/nonlinear.h.


class Newton(sb.Job):
    def __init__(self, case: sb.Case) -> None:
        super().__init__(case)
        # From x and the parameters, to f and then J by rows. A column is an item.
        self.jacobian = case.graphs["jacobian"].function(np)

    @np.errstate(all="ignore")
    def run(self) -> None:
        case = self.case
        x, status, iterations = (case.outputs[name] for name in ("x", "status", "iterations"))
        x[:] = case.inputs["start"]
        status[:] = MAX_ITERATIONS
        n = len(x)
        active = np.arange(case.size)
        limit = int(case.settings["max_iterations"])
        for taken in range(limit + 1):
            iterations[0, active] = taken
            values = self.jacobian(np.vstack([x[:, active], case.inputs["parameters"][:, active]]))
            f, matrices = values[:n].T, values[n:].T.reshape(-1, n, n)
            status[0, active[~np.isfinite(np.linalg.slogdet(matrices)[1])]] = SINGULAR
            status[0, active[(abs(f) <= case.settings["tolerance"]).all(axis=1)]] = SOLVED
            finite = np.isfinite(f).all(axis=1) & np.isfinite(x[:, active]).all(axis=0)
            status[0, active[~finite]] = NOT_FINITE

            going = status[0, active] == MAX_ITERATIONS
            active = active[going]
            if taken == limit or len(active) == 0:
                break
            x[:, active] -= np.linalg.solve(matrices[going], f[going, :, None])[..., 0].T


backend = sb.Backend(
    name="numpy-newton",
    summary="a backend to copy",
    methods=[sb.Method("nonlinear", "newton", Newton, "whole steps")],
)
