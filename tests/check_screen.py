#!/usr/bin/env python3
"""Usage: check_screen.py SCREEN.ppm <TEXT. Fails unless the screen starts with the text, in some font of 8 by 19."""
import sys

with open(sys.argv[1], "rb") as file:
    _, size, _, pixels = file.read().split(b"\n", 3)
width = int(size.split()[0])
columns = width // 8
lines = [line[at:at + columns] for line in sys.stdin.read().splitlines() for at in range(0, len(line), columns)]
pairs = {
    (character, b"".join(pixels[3 * (y * width + 8 * column):3 * (y * width + 8 * column + 8)] for y in range(19 * row, 19 * row + 19)))
    for row, line in enumerate(lines)
    for column, character in enumerate(line)
}
characters, glyphs = ({pair[i] for pair in pairs} for i in (0, 1))
sys.exit(0 if len(pairs) == len(characters) == len(glyphs) > 20 else f"{len(characters)} characters, {len(glyphs)} glyphs")
