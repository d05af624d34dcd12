"""An ode case's events as rectangular arrays, for solvers that take a batch in lock step.

A leg is a stretch with no dose inside it: a solver integrates to its end, records its observations
on the way, and then adds its doses. Short schedules are padded with legs of no length.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import Case

OK, MAX_STEPS, STEP_UNDERFLOW, NOT_FINITE = range(4)
OBSERVE, END = -1, -2


@dataclass
class _Leg:
    end: float
    times: list[float] = field(default_factory=list)
    doses: list[tuple[int, float]] = field(default_factory=list)


def _legs_from(case: Case, event: int, at_every_stop: bool) -> list[_Leg]:
    times, actions, amounts = (
        case.inputs[f"event_{k}"][0] for k in ("times", "actions", "amounts")
    )
    legs: list[_Leg] = []
    while (action := int(actions[event])) != END:
        time = float(times[event])
        later = not legs or time > legs[-1].end
        dosed = bool(legs and legs[-1].doses)
        if not legs or (later and at_every_stop) or (dosed and (later or action == OBSERVE)):
            legs.append(_Leg(time))
        legs[-1].end = time
        if action == OBSERVE:
            legs[-1].times.append(time)
        else:
            legs[-1].doses.append((action, float(amounts[event])))
        event += 1
    return legs


class Legs:
    """`ends` is schedules x legs; `times` and `observed` add observations, and `doses` states.

    Task k has the schedule of_task[k]. With `at_every_stop`, every observation ends a leg.
    """

    def __init__(self, case: Case, at_every_stop: bool) -> None:
        firsts, self.of_task = np.unique(case.inputs["first_event"][0], return_inverse=True)
        schedules = [_legs_from(case, first, at_every_stop) for first in firsts]
        shape = len(schedules), max([1, *map(len, schedules)])
        most_times = max([1, *(len(leg.times) for legs in schedules for leg in legs)])
        self.case = case
        self.ends = np.zeros(shape)
        self.times = np.zeros((*shape, most_times))
        self.observed = np.zeros(self.times.shape, bool)
        self.doses = np.zeros((*shape, len(case.inputs["start"])))
        for k, legs in enumerate(schedules):
            for number, leg in enumerate(legs):
                self.ends[k, number:] = self.times[k, number:] = leg.end
                self.times[k, number, : len(leg.times)] = leg.times
                self.observed[k, number, : len(leg.times)] = True
                for state, amount in leg.doses:
                    self.doses[k, number, state] += amount

    def store(self, states: NDArray[Any], status: NDArray[Any], attempts: NDArray[Any]) -> None:
        """Writes the outputs. The arguments are tasks x legs, and `states` x observations x states.

        What follows a task's first failure is ignored. A state that was not reached is not finite.
        """
        outputs, limit = self.case.outputs, self.case.settings["max_steps"]
        observed = self.observed[self.of_task]
        lost = observed & ~np.isfinite(states).all(axis=3)
        status = np.where((status == OK) & lost.any(axis=2), NOT_FINITE, status)
        status = np.where((status == OK) & (attempts.cumsum(axis=1) > limit), MAX_STEPS, status)
        failed = status != OK
        too_late = failed.cumsum(axis=1) > failed
        lost = (lost.cumsum(axis=2) > 0) | too_late[:, :, None]
        outputs["states"][:] = np.where(lost[..., None], np.nan, states)[observed]
        outputs["status"][0] = status[np.arange(len(status)), failed.argmax(axis=1)]
        outputs["attempts"][0] = np.minimum((attempts * ~too_late).sum(axis=1), limit)
