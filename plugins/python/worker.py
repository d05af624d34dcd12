"""The worker process of a backend in Python: `worker.py LIBRARY BACKEND.py`.

It builds the backend's table, and hands it to the harness's own server in LIBRARY. So the arrays
are the harness's shared memory, and each call is timed by the same code as a call to C.
"""

import ctypes
import importlib.util
import sys
import traceback
import types
from pathlib import Path


def load(path: Path) -> types.ModuleType:
    """Runs the file. It may import its neighbours, though none can hide an installed module."""
    if importlib.util.find_spec(path.stem.partition(".")[0] or "_") is None:
        sys.modules[path.stem] = None  # type: ignore[assignment]  # jax.py must not import itself.
    sys.path.append(str(path.parent))
    module = types.ModuleType("solvebench_backend")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), module.__dict__)
    return module


def missing_module(failure: BaseException) -> str | None:
    """Names the interpreter, since the usual cause is that it is the wrong one."""
    if isinstance(failure, ModuleNotFoundError) and failure.name:
        return f"{sys.executable} has no module {failure.name}"
    return None


def explain(failure: BaseException) -> str:
    """The exception, and then the end of its traceback outside this folder."""
    here = str(Path(__file__).parent)
    frames = traceback.extract_tb(failure.__traceback__)
    stack = "".join(traceback.format_list([f for f in frames if not f.filename.startswith(here)]))
    if len(stack) > 1300:
        stack = "  ...\n" + stack[-1300:].partition("\n")[2]
    heading = f"{type(failure).__name__}: {missing_module(failure) or failure}"[:600]
    return f"{heading}\nTraceback (most recent call last):\n{stack}".rstrip() if stack else heading


def main(library: str, path: str) -> int:
    serve = ctypes.CDLL(library).sb_python_serve
    try:
        from solvebench.adapter import Adapter

        adapter = Adapter(load(Path(path)), explain)
    except BaseException as failure:
        reason = missing_module(failure) or explain(failure)
        return int(serve(None, reason.encode(errors="replace")))
    return int(serve(ctypes.byref(adapter.table), None))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
