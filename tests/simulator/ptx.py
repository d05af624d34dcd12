"""Reads a module of PTX into variables, and functions that are lists of statements."""

import re
from dataclasses import dataclass, field

STATEMENT = re.compile(
    r"""\s*(?:
        (?P<brace>[{}])
      | (?P<heading>(?:\.\w+\s+)?\.(?:entry|func)\b[^{;]*)
      | (?P<label>[\w$]+\s*:(?!\s*\.branchtargets))
      | (?P<statement>[^;]*);
    )""",
    re.VERBOSE,
)
IGNORED = re.compile(r"//.*|^\s*\.(?:version|target|address_size|file|loc)\s.*", re.MULTILINE)
VARIABLE = re.compile(
    r"(?:\.(?:visible|weak|common)\s+)?\.(?P<space>global|const|shared|local)\s+"
    r"(?:\.align\s+\d+\s+)?\.[a-z](?P<bits>\d+)\s+(?P<name>[\w$]+)(?:\[(?P<count>\d+)\])?"
    r"(?:\s*=\s*(?P<values>.*))?",
    re.DOTALL,
)
PARAMETER = re.compile(
    r"\.param\s+(?:\.align\s+\d+\s+)?\.[a-z](\d+)\s+(?:\.\w+\s+|\d+\s+)*([\w$]+)(?:\[(\d+)\])?"
)
NAME = re.compile(r"(?<![.\w])[%\w$]+")
HEADING = re.compile(r"\.(entry|func)\s*(\([^)]*\))?\s*([\w$]+)\s*(\([^)]*\))?")


@dataclass
class Variable:
    space: str
    size: int
    contents: bytes


@dataclass
class Function:
    name: str
    is_kernel: bool
    # Names, and their sizes in bytes.
    parameters: dict[str, int]
    results: dict[str, int]
    largest_group: int
    # Instructions, declarations, and labels with their colons.
    statements: list[str] = field(default_factory=list)


@dataclass
class Module:
    variables: dict[str, Variable] = field(default_factory=dict)
    functions: dict[str, Function] = field(default_factory=dict)


def literal(text: str) -> int:
    """The 64 bits of a number, which for 0f... and 0d... are those of a float."""
    value = int(text[2:], 16) if text[:2] in ("0f", "0d") else int(text.rstrip("U"), 0)
    return value % 2**64


def items(text: str) -> list[str]:
    """What stands between the commas of {a, b} or (a, b), or a lone a."""
    return re.findall(r"[^\s,{}()]+", text)


def parameters(text: str) -> dict[str, int]:
    return {name: int(bits) // 8 * int(count or 1) for bits, name, count in PARAMETER.findall(text)}


def read_variable(match: re.Match[str]) -> Variable:
    width = int(match["bits"]) // 8
    values = [literal(value).to_bytes(8, "little") for value in items(match["values"] or "")]
    contents = b"".join(value[:width] for value in values)
    return Variable(match["space"], width * int(match["count"] or 1), contents)


def read_heading(text: str) -> Function:
    kind, results, name, arguments = HEADING.findall(text)[0]
    bound = re.search(r"\.(?:max|req)ntid\s+(\d+)", text)
    largest_group = int(bound[1]) if bound else 1024
    return Function(
        name, kind == "entry", parameters(arguments), parameters(results), largest_group
    )


def declared_registers(statement: str) -> list[str]:
    names = []
    for name, count in re.findall(r"(?<![.\w])([%\w$]+)(?:<(\d+)>)?", statement):
        names += [f"{name}{i}" for i in range(int(count))] if count else [name]
    return names


def renamed(statement: str, names: dict[str, str]) -> str:
    return NAME.sub(lambda name: names.get(name[0], name[0]), statement) if names else statement


def read(text: str) -> Module:
    module = Module()
    function = Function("", False, {}, {}, 0)
    # A register of an inner scope may hide one outside, so it gets another name.
    scopes: list[dict[str, str]] = []
    for brace, heading, label, statement in STATEMENT.findall(IGNORED.sub("", text).rstrip()):
        if heading:
            function = read_heading(heading)
        elif brace == "{":
            scopes.append(dict(scopes[-1]) if scopes else {})
            module.functions[function.name] = function
        elif brace == "}":
            scopes.pop()
        elif len(scopes) > 1 and statement.startswith(".reg"):
            scopes[-1] |= {name: f"in{len(scopes)}{name}" for name in declared_registers(statement)}
        elif statement.startswith(".") and (variable := VARIABLE.fullmatch(statement)):
            module.variables[variable["name"]] = read_variable(variable)
        elif scopes and (label or statement):
            function.statements.append(label or renamed(statement, scopes[-1]))
        elif statement:
            raise ValueError(f"unknown declaration {statement}")
    return module
