"""Backends of solvebench in Python. A backend is a file that sets `backend` to a Backend.

The contract is that of solvebench/plugin.h, where each name here has its counterpart.
"""

from __future__ import annotations

import os
import platform
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from .graph import Graph, Node, Op

__all__ = [
    "Backend",
    "BadInput",
    "Case",
    "Graph",
    "Job",
    "Method",
    "Node",
    "Op",
    "Unavailable",
    "Unsupported",
    "open_cpu",
]


class BadInput(Exception):
    """The user asked for something that makes no sense."""


class Unsupported(Exception):
    """Declines a case."""


class Unavailable(Exception):
    """There is no driver, or no such device."""


@dataclass(frozen=True)
class Case:
    """The arrays are views of the harness's memory, and must not be used after the job's release.

    Inputs are read-only, and their real values may change between samples.
    """

    family: str
    method: str
    dtype: type[Any]  # Of every real array.
    size: int
    graphs: Mapping[str, Graph]
    inputs: Mapping[str, NDArray[Any]]
    outputs: Mapping[str, NDArray[Any]]
    settings: Mapping[str, float]
    options: Mapping[str, str]
    metric: Callable[[str, float], None]

    @property
    def threads(self) -> int:
        """-P threads, or every processor that the process may use."""
        text = self.options.get("threads", str(len(os.sched_getaffinity(0))))
        if not (text.isdecimal() and 1 <= int(text) <= 1024):
            raise BadInput(f"-P threads={text}: expected a whole number from 1 to 1024")
        return int(text)


class Job:
    """Subclass it. Any exception becomes the case's error, with its traceback."""

    def __init__(self, case: Case) -> None:
        """Compiles: compile_s."""
        self.case = case

    def prepare(self) -> None:
        """Allocates, and builds what depends only on the case's structure: setup_s."""

    def clear(self) -> None:
        """Spoils the device's copies of the outputs. Not timed."""

    def upload(self) -> None:
        """Copies the inputs to the device: part of total_s."""

    def flush_cache(self) -> None:
        """Evicts the device's caches. If no job defines it, the harness evicts the host's."""

    def run(self) -> float | None:
        """Solves, and waits for the device: time_s. It may return the seconds of its own timer."""
        raise NotImplementedError("a Job must define run")

    def download(self) -> None:
        """Copies the answers into case.outputs: part of total_s."""

    def follow_up(self) -> None:
        """The second stage of a family that has one."""
        raise Unsupported("the backend has no second stage")

    def release(self) -> None:
        """Frees whatever would outlive the object."""


@dataclass(frozen=True)
class Method:
    """A claim. The first of a family is its default."""

    family: str
    name: str
    job: type[Job]
    summary: str = ""
    precisions: Sequence[str] = ("f64",)
    options: Sequence[str] = ()  # The -P keys that it reads.
    features: Sequence[str] = ()
    varies: bool = False
    loose: bool = False
    bound: bool = False


def open_cpu(selector: str) -> dict[str, str]:
    """Refuses any device but the processor, and names it as the backends in C do."""
    if selector not in ("", "0", "cpu"):
        raise Unavailable(f"no device '{selector}': the only one is 0, the CPU")
    model = re.search(r"^model name\s*: *(.+)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return {"device": model[1] if model else "CPU", "python": platform.python_version()}


@dataclass(frozen=True)
class Backend:
    name: str
    summary: str
    methods: Sequence[Method]
    # From what follows ':' in the backend's name to its facts: "device", and "gpu": "1" on a GPU.
    open: Callable[[str], Mapping[str, str]] = open_cpu
    peer: bool = False
