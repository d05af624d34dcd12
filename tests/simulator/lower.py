"""Turns a function's PTX into blocks of the engine's operations.

Modifiers such as ftz and the rounding modes become operations of their own.

Operands stay text. A parameter is a register for each 8 bytes, as in "param0@1", and registers that
begin with "=" belong to the whole module.
"""

import re
from collections.abc import Callable

import ptx
from layout import Block, Instruction
from opcodes import Opcode, access, opcode, operation

OPERAND = re.compile(r"\{[^}]*\}|\([^)]*\)|\[[^]]*\]|[^,\s]+")
ROUNDINGS = {"rm": 1, "rp": 2, "rz": 3}
TO_INTEGRAL = {"rni", "rzi", "rmi", "rpi"}
UNSIGNED_COMPARISONS = {"lo": "lt", "ls": "le", "hi": "gt", "hs": "ge"}
# The masks of the operation `class`.
CLASSES = {
    "finite": 0x1F8,
    "infinite": 0x204,
    "number": 0x3FC,
    "notanumber": 0x003,
    "normal": 0x168,
    "subnormal": 0x090,
}
SPECIAL_REGISTERS = ["%tid.x", "%ntid.x", "%ctaid.x", "%nctaid.x", "%laneid", "%lanemask_lt"]
# Every launch has one dimension.
FLAT = {
    f"%{name}.{axis}": value
    for name, value in {"tid": "0", "ctaid": "0", "ntid": "1", "nctaid": "1"}.items()
    for axis in "yz"
}


def address(text: str) -> tuple[str, int]:
    base, _, offset = text.strip("[]").partition("+")
    return base.strip(), int(offset or 0)


def words(name: str, size: int) -> list[str]:
    return [f"{name}@{word}" for word in range((size + 7) // 8)]


class Lowering:
    def __init__(self, function: ptx.Function, module: ptx.Module) -> None:
        self.function = function
        self.module = module
        self.block = Block()
        self.blocks = {"the entry": self.block}
        self.sizes = function.parameters | function.results
        self.tables: dict[str, list[str]] = {}
        self.registers: set[str] = set()
        self.made = 0

    def fresh(self) -> str:
        self.made += 1
        return f"#{self.made}"

    def emit(self, name: str, result: str, *sources: str) -> str:
        """Adds an operation with one result, which for "" is a new register."""
        result = result or self.fresh()
        self.block.instructions.append(Instruction(name, [result], list(sources)))
        return result

    def effect(self, name: str, *sources: str, detail: int | str = 0) -> None:
        self.block.instructions.append(Instruction(name, [], list(sources), detail))

    def end(self, name: str, sources: list[str], successors: list[str], then: str = "") -> None:
        self.effect(name, *sources)
        self.block.successors = successors
        self.block = self.blocks[then or self.fresh()] = Block()

    def predicate(self, text: str) -> str:
        return self.emit("not_pred", "", text[1:]) if text[0] == "!" else text

    def lower(self) -> dict[str, Block]:
        if not self.function.is_kernel:
            self.receive("=argument", list(self.function.parameters))
        for statement in self.function.statements:
            if statement[0] == ".":
                self.declare(statement)
            elif statement[-1] == ":":
                label = statement[:-1].rstrip()
                self.end("jump", [], [label], label)
            elif statement[0] == "@":
                self.guarded(*statement[1:].split(None, 1))
            elif ".branchtargets" in statement:
                name, _, *targets = ptx.items(statement.replace(":", " "))
                self.tables[name] = targets
            else:
                self.instruction(statement)
        self.leave(opcode("ret"), [])
        return self.blocks

    def declare(self, text: str) -> None:
        if text.startswith(".reg"):
            self.registers.update(re.findall(r"%[A-Za-z_]+", text))
        elif text.startswith(".param"):
            self.sizes.update(ptx.parameters(text))
        elif not text.startswith(".pragma"):
            self.effect(text.split()[0])

    def guarded(self, guard: str, text: str) -> None:
        after = self.fresh()
        is_branch = text.startswith("bra")
        target = text.split()[1] if is_branch else self.fresh()
        successors = [after, target] if guard[0] == "!" else [target, after]
        self.end("branch", [guard.lstrip("!")], successors, after if is_branch else target)
        if not is_branch:
            self.instruction(text)
            self.end("jump", [], [after], after)

    def instruction(self, text: str) -> None:
        head, *operands = OPERAND.findall(text)
        op = opcode(head)
        if op.stem in HANDLERS:
            HANDLERS[op.stem](self, op, operands)
        elif "cc" in op.modifiers or op.stem in ("addc", "subc", "madc"):
            self.with_carry(op, operands)
        elif op.types in (("f32",), ("f64",)):
            self.real(op, operands)
        elif operands and operands[0][0] not in "{[":
            self.emit(operation(op), *operands)
        else:
            self.effect(operation(op))

    # ---- Arithmetic ----

    def flushed(self, op: Opcode, sources: list[str]) -> list[str]:
        if "ftz" in op.modifiers and op.types[-1] == "f32":
            return [self.emit("ftz_f32", "", source) for source in sources]
        return sources

    def rounded(self, op: Opcode, name: str, result: str, *sources: str) -> None:
        mode = sum(ROUNDINGS.get(modifier, 0) for modifier in op.modifiers)
        if mode:
            self.effect("rounding", detail=mode)
        self.emit(name, result, *sources)
        if mode:
            self.effect("rounding")
        if "ftz" in op.modifiers and op.types[0] == "f32":
            self.emit("ftz_f32", result, result)
        if "sat" in op.modifiers:
            self.emit("sat_" + op.types[0], result, result)

    def real(self, op: Opcode, operands: list[str]) -> None:
        name = operation(op, "rn", "approx", "full", "ftz", "sat", *ROUNDINGS)
        if op.text.endswith(".approx.ftz.f64"):
            name = op.stem + "_coarse_f64"
        self.rounded(op, name, operands[0], *self.flushed(op, operands[1:]))

    def multiply_add(self, op: Opcode, operands: list[str]) -> None:
        result, a, b, c = operands
        kind = op.types[0]
        if kind[0] == "f":
            self.real(op, operands)
        elif "cc" in op.modifiers:
            self.with_carry(op, operands)
        elif op.modifiers in (("wide",), ("hi",)) or op.stem == "mad24":
            product = self.emit(operation(op).replace("mad", "mul"), "", a, b)
            bits = int(kind[1:]) * (2 if "wide" in op.modifiers else 1)
            self.emit(f"add_{kind[0]}{bits}", result, product, c)
        else:
            self.emit(operation(op), *operands)

    def with_carry(self, op: Opcode, operands: list[str]) -> None:
        result, *sources = operands
        kind = "u" + op.types[0][1:]
        stem = "subc" if op.stem.startswith("sub") else "addc"
        if op.stem.startswith("mad"):
            product = self.emit(f"mul_{op.modifiers[0]}_{op.types[0]}", "", *sources[:2])
            sources = [product, sources[2]]
        sources.append(self.emit("mov_u64", "", "the carry") if op.stem[-1] == "c" else "0")
        if "cc" in op.modifiers:
            self.emit(f"{stem}_carry_{kind}", "the carry", *sources)
        self.emit(f"{stem}_{kind}", result, *sources)

    def convert(self, op: Opcode, operands: list[str]) -> None:
        known = {"rn", "ftz", "sat", *ROUNDINGS, *TO_INTEGRAL}
        if len(op.types) != 2 or "f16" in op.types or not known.issuperset(op.modifiers):
            self.effect(operation(op))
            return
        result, (to, kind) = operands[0], op.types
        [value] = self.flushed(op, operands[1:])
        for mode in TO_INTEGRAL.intersection(op.modifiers):
            value = self.emit(f"{mode}_{kind}", "", value)
        if kind[0] != "f":
            value = self.emit("mov_" + kind, "", value)
            kind = kind[0] + "64"
        if kind[0] == "f" and to[0] != "f":
            self.emit(f"cvt_{to}_{kind}", result, value)
        elif to[0] != "f":
            self.rounded(op, "mov_" + to, result, value)
        else:
            self.rounded(op, "mov_u64" if to == kind else f"cvt_{to}_{kind}", result, value)

    def compare(self, op: Opcode, operands: list[str]) -> None:
        """setp and set: a comparison, perhaps its opposite too, and perhaps joined with another."""
        relation = UNSIGNED_COMPARISONS.get(op.modifiers[0], op.modifiers[0])
        result, _, opposite = operands[0].partition("|")
        joins = [modifier for modifier in op.modifiers[1:] if modifier != "ftz"]
        is_plain = op.stem == "setp" and not joins and not opposite
        name = f"setp_{relation}_{op.types[-1]}"
        holds = self.emit(name, result if is_plain else "", *self.flushed(op, operands[1:3]))
        if is_plain:
            return
        join = joins[0] + "_pred" if joins else "and_pred"
        other = self.emit("mov_u64", "", self.predicate(operands[3])) if joins else "1"
        if opposite:
            self.emit(join, opposite, self.emit("not_pred", "", holds), other)
        self.emit(join, result, holds, other)
        if op.stem == "set":
            self.emit(
                "selp_u64", result, "0f3F800000" if op.types[0] == "f32" else "-1", "0", result
            )

    def classify(self, op: Opcode, operands: list[str]) -> None:
        self.emit("class_" + op.types[0], *operands, str(CLASSES[op.modifiers[0]]))

    def select(self, _op: Opcode, operands: list[str]) -> None:
        self.emit("selp_u64", *operands)

    def move(self, op: Opcode, operands: list[str]) -> None:
        result, source = operands
        if result[0] == "{":
            parts = ptx.items(result)
            for i, part in enumerate(parts):
                self.emit("shr_u64", part, source, str(i * int(op.types[0][1:]) // len(parts)))
        elif source[0] == "{":
            value, *parts = ptx.items(source)
            for i, part in enumerate(parts, 1):
                shift = str(i * int(op.types[0][1:]) // (len(parts) + 1))
                value = self.emit(
                    "append_u64", result if i == len(parts) else "", value, part, shift
                )
        elif source[0] != "%" or source.rstrip("0123456789") in self.registers:
            self.emit("mov_u64", result, source)
        elif source in FLAT or source in SPECIAL_REGISTERS:
            self.emit("mov_u64", result, FLAT.get(source, source))
        else:
            self.effect("mov_" + source)

    # ---- Memory ----

    def load(self, op: Opcode, operands: list[str]) -> None:
        results, (base, offset) = ptx.items(operands[0]), address(operands[1])
        if "param" not in op.modifiers:
            self.block.instructions.append(Instruction(access(op, "ld"), results, [base], offset))
        elif base not in self.sizes:
            self.effect("ld_param_through_a_pointer")
        else:
            for i, result in enumerate(results):
                word, byte = divmod(offset + i * int(op.types[0][1:]) // 8, 8)
                value = f"{base}@{word}"
                if byte:
                    value = self.emit("shr_u64", "", value, str(8 * byte))
                self.emit("mov_" + op.types[0].replace("f", "u"), result, value)

    def store(self, op: Opcode, operands: list[str]) -> None:
        (base, offset), values = address(operands[0]), ptx.items(operands[1])
        if "param" not in op.modifiers:
            self.effect(access(op, "st"), *values, base, detail=offset)
            return
        bits = int(op.types[0][1:])
        for i, value in enumerate(values):
            word, byte = divmod(offset + i * bits // 8, 8)
            into = f"{base}@{word}"
            if bits == min(64, 8 * self.sizes[base]):
                self.emit("mov_u64", into, value)
            else:
                self.emit("bfi_u64", into, value, into, str(8 * byte), str(bits))

    def atomic(self, op: Opcode, operands: list[str]) -> None:
        result, place, *values = operands if op.stem == "atom" else [self.fresh(), *operands]
        base, offset = address(place)
        sources = [values[0], values[-1], base]
        self.block.instructions.append(Instruction(access(op, "atom"), [result], sources, offset))

    def ignore(self, _op: Opcode, _operands: list[str]) -> None:
        pass

    # ---- Control ----

    def jump(self, _op: Opcode, operands: list[str]) -> None:
        self.end("jump", [], operands)

    def switch(self, _op: Opcode, operands: list[str]) -> None:
        for i, target in enumerate(self.tables[operands[1]]):
            after = self.fresh()
            self.end(
                "branch",
                [self.emit("setp_eq_u32", "", operands[0], str(i))],
                [target, after],
                after,
            )
        self.effect("trap")

    def hand_over(self, channel: str, names: list[str]) -> None:
        for i, name in enumerate(names):
            for word in words("", self.sizes[name]):
                self.emit("mov_u64", f"{channel}{i}{word}", name + word)

    def receive(self, channel: str, names: list[str]) -> None:
        for i, name in enumerate(names):
            for word in words("", self.sizes[name]):
                self.emit("mov_u64", name + word, f"{channel}{i}{word}")

    def call(self, _op: Opcode, operands: list[str]) -> None:
        results = ptx.items(operands.pop(0)) if operands[0][0] == "(" else []
        callee = operands[0]
        if callee not in self.module.functions:
            self.effect("call_" + callee)
            return
        self.hand_over("=argument", ptx.items("".join(operands[1:])))
        self.effect("call", "=caller of " + callee, detail=callee)
        self.receive("=result", results)

    def leave(self, op: Opcode, _operands: list[str]) -> None:
        if op.stem == "exit" or self.function.is_kernel:
            self.end("exit", [], [])
        else:
            self.hand_over("=result", list(self.function.results))
            self.end("return", ["=caller of " + self.function.name], [])

    # ---- Threads working together ----

    def barrier(self, op: Opcode, operands: list[str]) -> None:
        modifiers = [modifier for modifier in op.modifiers if modifier not in ("cta", "aligned")]
        if modifiers == ["sync"] and operands == ["0"]:
            self.effect("barrier")
        elif modifiers == ["warp", "sync"]:
            self.effect("members", operands[0])
            self.effect("syncwarp")
        elif modifiers[0] == "red" and len(operands) == 3 and operands[1] == "0":
            self.effect("tally", self.predicate(operands[2]))
            self.effect("barrier")
            count = self.emit("tallied", operands[0])
            if modifiers[1] != "popc":
                self.emit("setp_ge_u32", count, count, "1" if modifiers[1] == "or" else "%ntid.x")
        else:
            self.effect(operation(op))

    def active_mask(self, _op: Opcode, operands: list[str]) -> None:
        self.emit("ballot", operands[0], "1")

    def vote(self, op: Opcode, operands: list[str]) -> None:
        result, condition, members = operands
        self.effect("members", members)
        ayes = self.emit("and_u32", "", self.emit("ballot", "", self.predicate(condition)), members)
        voters = self.emit("and_u32", "", self.emit("ballot", "", "1"), members)
        match op.modifiers:
            case ("sync", "ballot"):
                self.emit("mov_u64", result, ayes)
            case ("sync", "any"):
                self.emit("setp_ne_u32", result, ayes, "0")
            case ("sync", "all"):
                self.emit("setp_eq_u32", result, ayes, voters)
            case ("sync", "uni"):
                none = self.emit("setp_eq_u32", "", ayes, "0")
                self.emit("or_pred", result, none, self.emit("setp_eq_u32", "", ayes, voters))
            case _:
                self.effect(operation(op))

    def shuffle(self, op: Opcode, operands: list[str]) -> None:
        results, value, lane, control, members = operands
        result, _, in_range = results.partition("|")
        self.effect("members", members)
        source = self.emit(f"source_{op.modifiers[1]}_s32", "", "%laneid", lane, control)
        in_range = self.emit("setp_ge_s32", in_range, source, "0")
        self.emit("permute", result, value, self.emit("selp_u64", "", source, "%laneid", in_range))


HANDLERS: dict[str, Callable[[Lowering, Opcode, list[str]], None]] = {
    "mad": Lowering.multiply_add,
    "mad24": Lowering.multiply_add,
    "cvt": Lowering.convert,
    "setp": Lowering.compare,
    "set": Lowering.compare,
    "testp": Lowering.classify,
    "selp": Lowering.select,
    "mov": Lowering.move,
    "cvta": Lowering.move,
    "ld": Lowering.load,
    "ldu": Lowering.load,
    "st": Lowering.store,
    "atom": Lowering.atomic,
    "red": Lowering.atomic,
    "membar": Lowering.ignore,
    "fence": Lowering.ignore,
    "prefetch": Lowering.ignore,
    "nanosleep": Lowering.ignore,
    "bra": Lowering.jump,
    "brx": Lowering.switch,
    "call": Lowering.call,
    "ret": Lowering.leave,
    "exit": Lowering.leave,
    "bar": Lowering.barrier,
    "barrier": Lowering.barrier,
    "activemask": Lowering.active_mask,
    "vote": Lowering.vote,
    "shfl": Lowering.shuffle,
}
