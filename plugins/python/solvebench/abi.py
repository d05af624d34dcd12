"""The structs of solvebench/plugin.h, for ctypes."""

from ctypes import (
    CFUNCTYPE,
    POINTER,
    Structure,
    c_char,
    c_char_p,
    c_double,
    c_int,
    c_uint32,
    c_uint64,
    c_void_p,
)
from typing import Any

ABI_MAJOR = 1
OK, ERR_INPUT, ERR_UNSUPPORTED, ERR_UNAVAILABLE, ERR_MEMORY, ERR_FAILED = range(6)
F64, F32, I32 = 1, 2, 4
METHOD_DEFAULT, METHOD_BOUND, METHOD_VARIES, METHOD_LOOSE = 1, 2, 4, 8
BACKEND_PEER = 1
ZERO_NODE = 0xFFFFFFFF
MESSAGE_BYTES = 2048


def fields(kind: Any, names: str) -> list[tuple[str, Any]]:
    return [(name, kind) for name in names.split()]


class Error(Structure):
    _fields_ = fields(c_char * MESSAGE_BYTES, "message")


class Array(Structure):
    _fields_ = (
        *fields(c_uint32, "struct_size type"),
        ("name", c_char_p),
        *fields(c_uint64, "rows cols"),
        ("data", c_void_p),
    )


class Node(Structure):
    _fields_ = fields(c_uint32, "op a b c") + fields(c_double, "value lo hi")


class Graph(Structure):
    _fields_ = (
        *fields(c_uint32, "struct_size input_count node_count output_count"),
        ("name", c_char_p),
        ("nodes", POINTER(Node)),
        ("outputs", POINTER(c_uint32)),
    )


class Setting(Structure):
    _fields_ = (("name", c_char_p), ("value", c_double))


class Option(Structure):
    _fields_ = fields(c_char_p, "key value")


class Case(Structure):
    _fields_ = (
        *fields(c_uint32, "struct_size precision"),
        *fields(c_char_p, "family method"),
        ("size", c_uint64),
        *fields(c_uint32, "graph_count input_count output_count setting_count option_count"),
        ("graphs", POINTER(POINTER(Graph))),
        *fields(POINTER(POINTER(Array)), "inputs outputs"),
        ("settings", POINTER(Setting)),
        ("options", POINTER(Option)),
    )


class Host(Structure):
    _fields_ = (
        ("struct_size", c_uint32),
        ("metric", CFUNCTYPE(None, c_void_p, c_char_p, c_double)),
        ("fact", CFUNCTYPE(None, c_void_p, c_char_p, c_char_p)),
    )


class Method(Structure):
    _fields_ = (
        *fields(c_char_p, "family name"),
        *fields(c_uint32, "precisions flags"),
        *fields(c_char_p, "options summary"),
    )


Open = CFUNCTYPE(c_int, POINTER(Host), c_char_p, c_void_p, POINTER(Error))
Create = CFUNCTYPE(c_int, c_void_p, POINTER(Case), POINTER(c_void_p), POINTER(Error))
Run = CFUNCTYPE(c_int, c_void_p, POINTER(c_double), POINTER(Error))
Step = CFUNCTYPE(c_int, c_void_p, POINTER(Error))
End = CFUNCTYPE(None, c_void_p)

STEPS = "prepare clear upload download flush_cache follow_up"


class Backend(Structure):
    """It ends before `emit`, as its struct_size tells the harness."""

    _fields_ = (
        *fields(c_uint32, "struct_size abi_major"),
        *fields(c_char_p, "name summary"),
        *fields(c_uint32, "flags method_count"),
        ("methods", POINTER(Method)),
        ("open", Open),
        ("close", End),
        ("create", Create),
        ("run", Run),
        ("release", End),
        *fields(Step, STEPS),
    )
