"""Basic blocks, and the order in which to lay them out.

The engine runs a warp's lanes at the lowest place first. They meet again at the first chance if
every branch goes forwards, but for one at the very end of each loop, and a loop's blocks lie
together. Compilers promise no such order.
"""

from dataclasses import dataclass, field
from typing import NamedTuple


class Instruction(NamedTuple):
    name: str
    results: list[str]
    sources: list[str]
    detail: int | str = 0  # A call's is the name of a function.


@dataclass
class Block:
    """Its last instruction chooses among the successors, which are labels."""

    instructions: list[Instruction] = field(default_factory=list)
    successors: list[str] = field(default_factory=list)


def forward_ranks(blocks: dict[str, Block]) -> dict[str, int]:
    """Numbers the blocks that the first can reach, in reverse postorder."""
    entry = next(iter(blocks))
    seen = {entry}
    finished = []
    stack = [(entry, iter(blocks[entry].successors))]
    while stack:
        label, successors = stack[-1]
        unseen = next((successor for successor in successors if successor not in seen), None)
        if unseen is None:
            finished.append(label)
            stack.pop()
        else:
            seen.add(unseen)
            stack.append((unseen, iter(blocks[unseen].successors)))
    return {label: rank for rank, label in enumerate(reversed(finished))}


def loop_body(head: str, predecessors: dict[str, list[str]], ranks: dict[str, int]) -> set[str]:
    """The blocks that lead back to `head`, with itself, or none if it heads no loop."""
    body: set[str] = set()
    todo = [head]
    while todo:
        for label in predecessors[todo.pop()]:
            if ranks[label] >= ranks[head] and label not in body:
                body.add(label)
                todo.append(label)
    return body


def arrange(blocks: dict[str, Block]) -> dict[str, Block]:
    ranks = forward_ranks(blocks)
    predecessors: dict[str, list[str]] = {label: [] for label in ranks}
    for label in ranks:
        for successor in blocks[label].successors:
            predecessors[successor].append(label)

    # A block sorts by the heads of the loops around it, outermost first, and then by its own rank.
    loops: dict[str, list[int]] = {label: [] for label in ranks}
    keys = {}
    for head, rank in ranks.items():
        body = loop_body(head, predecessors, ranks)
        latch = head + " again"
        for label in body:
            loops[label].append(rank)
            block = blocks[label]
            block.successors = [latch if to == head else to for to in block.successors]
        if body:
            blocks[latch] = Block([Instruction("jump", [], [])], [head])
            keys[latch] = [*loops[head], len(ranks)]
        keys[head] = [*loops[head], rank]
    return {label: blocks[label] for label in sorted(keys, key=keys.__getitem__)}
