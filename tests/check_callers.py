#!/usr/bin/env python3
"""Usage: list-links CAPTURE | check_callers.py IMAGE.efi...

Checks the callers that lie in those images against objdump's disassembly, with none of bareperf's code. A caller
is impossible if it is not the end of a call, or if that is a direct call from whose target no jumps lead to the
callee. Prints four numbers, weighted by samples: the unmarked callers, those that are impossible, and the same for
the inferred ones.
"""
import bisect
import functools
import pathlib
import re
import subprocess
import sys

INSTRUCTION = re.compile(r"^ *([0-9a-f]+):\t(?:(?:rex\S*|repz|bnd|notrack|data16|addr32) )*(\S+) *(\S*)", re.M)
FILES = {pathlib.Path(path).stem: path for path in sys.argv[1:]}


def objdump(*arguments):
    return subprocess.run(["objdump", *arguments], capture_output=True, text=True, check=True).stdout


@functools.cache
def disassemble(name):
    """The sorted offsets of the instructions, and for each its mnemonic and its direct target or None."""
    base = int(re.search(r"ImageBase\s+(\w+)", objdump("-p", FILES[name]))[1], 16)
    offsets, instructions = [], []
    for address, mnemonic, operand in INSTRUCTION.findall(objdump("-d", "-z", "--no-show-raw-insn", FILES[name])):
        is_direct = re.fullmatch(r"(0x)?[0-9a-f]+", operand)
        offsets.append(int(address, 16) - base)
        instructions.append((mnemonic, int(operand, 16) - base if is_direct else None))
    return offsets, instructions


def index_of(name, offset):
    return bisect.bisect_right(disassemble(name)[0], offset) - 1


@functools.cache
def reachable(name, start):
    """The indexes of the instructions that jumps lead to from `start`; None if one goes through a pointer."""
    instructions = disassemble(name)[1]
    seen, waiting = set(), [index_of(name, start)]
    while waiting:
        index = waiting.pop()
        if index in seen or not 0 <= index < len(instructions):
            continue
        seen.add(index)
        mnemonic, target = instructions[index]
        if mnemonic.startswith(("j", "loop")):
            if target is None:
                return None
            waiting.append(index_of(name, target))
        if not mnemonic.startswith(("jmp", "ret", "iret", "ud2", "int3")):
            waiting.append(index + 1)
    return seen


def is_possible(callee_image, callee, image, caller):
    offsets, instructions = disassemble(image)
    index = index_of(image, caller)
    mnemonic, target = instructions[index]
    if not mnemonic.startswith("call") or offsets[index + 1] != caller + 1:
        return False
    reached = None if target is None else reachable(image, target)
    return reached is None or (callee_image == image and index_of(image, callee) in reached)


def main():
    counts = [[0, 0], [0, 0]]
    for line in sys.stdin:
        callee_image, callee, image, caller, inferred, samples = line.split("\t")
        callee_image, image = pathlib.Path(callee_image).stem, pathlib.Path(image).stem
        if image not in FILES:
            continue
        counts[int(inferred)][0] += int(samples)
        if not is_possible(callee_image, int(callee, 16), image, int(caller, 16)):
            counts[int(inferred)][1] += int(samples)
            print("impossible:", line, end="", file=sys.stderr)
    print(*counts[0], *counts[1])


main()
