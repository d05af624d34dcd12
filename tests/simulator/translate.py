"""Usage: translate.py FILE.ptx

Prints the program that module.c reads. Its lines hold words and decimal numbers:

    OPERATION DETAIL OPERAND...          an instruction, whose place is its number from 0
    variable SPACE SIZE NAME BYTE...     the spaces are 0 global, 1 shared and 2 private
    kernel NAME PLACE LARGEST_GROUP PARAMETERS (SLOT SIZE)... VARIABLE...
    slots COUNT CONSTANT...
    end
"""

import gc
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import ptx
from layout import Block, arrange
from lower import SPECIAL_REGISTERS, Lowering

SPACES = {"global": 0, "const": 0, "shared": 1, "local": 2}
VARIABLE_SHIFT = 21  # As in machine.h, and so are the first slots.
FIRST_SLOTS = [*SPECIAL_REGISTERS, "WARP_SZ"]


def operands_of(blocks: dict[str, Block]) -> set[str]:
    return {
        operand
        for block in blocks.values()
        for _, results, sources, _ in block.instructions
        for operand in results + sources
    }


def callees_of(blocks: dict[str, Block]) -> set[str]:
    details = (step.detail for block in blocks.values() for step in block.instructions)
    return {detail for detail in details if isinstance(detail, str)}


def lasting_registers(blocks: dict[str, Block]) -> set[str]:
    """Those that some block reads before it has written them."""
    lasting = set()
    for block in blocks.values():
        written: set[str] = set()
        for _, results, sources, _ in block.instructions:
            for source in sources:
                if source not in written:
                    lasting.add(source)
            written.update(results)
    return lasting


class Program:
    def __init__(self, module: ptx.Module, operands: set[str]) -> None:
        self.code: list[str] = []
        self.entries: dict[str, int] = {}
        self.slots = {name: slot for slot, name in enumerate(FIRST_SLOTS)}
        self.constants = []
        addresses = {name: n << VARIABLE_SHIFT for n, name in enumerate(module.variables, 1)}
        for operand in sorted(operands):
            if operand in addresses or operand[0] in "-0123456789":
                self.constants.append(addresses.get(operand) or ptx.literal(operand))
                self.slots[operand] = len(self.slots)
        for operand in sorted(operands):
            if operand[0] == "=":
                self.slots[operand] = len(self.slots)

    def add(self, name: str, blocks: dict[str, Block], slots: dict[str, int], spare: int) -> int:
        """Writes a function's code, and returns how many slots it reaches.

        `slots` has the registers that outlive a block. The others take turns in the slots from
        `spare` on, which keeps a long kernel within the host's caches.
        """
        self.entries[name] = len(self.code)
        places = {}
        place = len(self.code)
        for label, block in blocks.items():
            places[label] = place
            place += len(block.instructions)
        free: list[int] = []
        for block in blocks.values():
            # Going backwards, a register takes a slot at its last use and frees it where it is set.
            held: dict[str, int] = {}
            lines: list[str] = []
            for operation, results, sources, detail in reversed(block.instructions):
                operands = []
                for operand in results + sources:
                    slot = slots.get(operand, held.get(operand))
                    if slot is None:
                        if not free:
                            free.append(spare)
                            spare += 1
                        slot = held[operand] = free.pop()
                    operands.append(slot)
                free += [held.pop(r) for r in results if r in held and r not in sources]
                if not lines:
                    operands += [places[successor] for successor in block.successors]
                number = self.entries[detail] if isinstance(detail, str) else detail
                lines.append(" ".join([operation, str(number), *map(str, operands)]))
            self.code += reversed(lines)
        return spare


def variable_line(name: str, variable: ptx.Variable, number: int) -> str:
    if variable.size >= 1 << (VARIABLE_SHIFT - 1) or number + 1 >= 1 << (31 - VARIABLE_SHIFT):
        raise ValueError(f"{name}: a module has at most 1023 variables, each under 1 MiB")
    contents = "".join(f" {byte}" for byte in variable.contents)
    return f"variable {SPACES[variable.space]} {variable.size} {name}{contents}"


def kernel_line(
    kernel: ptx.Function, place: int, slots: dict[str, int], variables: list[int]
) -> str:
    numbers = [place, kernel.largest_group, len(kernel.parameters)]
    for name, size in kernel.parameters.items():
        if size > 8:
            raise ValueError(f"{name}: a kernel's parameter has at most 8 bytes")
        numbers += [slots[name + "@0"], size]
    return " ".join(["kernel", kernel.name, *map(str, numbers + variables)])


def translate(text: str) -> str:
    module = ptx.read(text)
    bodies = {name: arrange(Lowering(f, module).lower()) for name, f in module.functions.items()}
    operands = {name: operands_of(blocks) for name, blocks in bodies.items()}
    callees = {name: callees_of(blocks) for name, blocks in bodies.items()}
    program = Program(module, set().union(*operands.values()))
    lines = [variable_line(*item, n) for n, item in enumerate(module.variables.items())]

    # A function lies before its callers, so that its lanes go first, and its slots before theirs.
    ends: dict[str, int] = {}
    variables: dict[str, set[str]] = {}
    for name in TopologicalSorter(callees).static_order():
        function = module.functions[name]
        first = max([len(program.slots), *(ends[callee] for callee in callees[name])])
        lasting = lasting_registers(bodies[name]) | {p + "@0" for p in function.parameters}
        own = {
            register: first + n for n, register in enumerate(sorted(lasting - program.slots.keys()))
        }
        ends[name] = program.add(name, bodies[name], program.slots | own, first + len(own))
        named = operands[name] & module.variables.keys()
        variables[name] = named.union(*(variables[callee] for callee in callees[name]))
        if function.is_kernel:
            numbers = [n for n, v in enumerate(module.variables) if v in variables[name]]
            lines.append(kernel_line(function, program.entries[name], own, numbers))
    count = max(ends.values(), default=0)
    lines.append(" ".join(["slots", *map(str, [count, *program.constants])]))
    return "\n".join([*program.code, *lines, "end"])


if __name__ == "__main__":
    gc.disable()  # Nothing here makes a cycle, and looking for them takes a third of the time.
    print(translate(Path(sys.argv[1]).read_text()))
