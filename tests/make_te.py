#!/usr/bin/env python3
"""Usage: make_te.py PE TE. PI specification, vol. 1, "TE Image". The file's sections must lie at their addresses."""
import struct
import sys

with open(sys.argv[1], "rb") as file:
    image = file.read()
pe = struct.unpack_from("<I", image, 0x3C)[0]
machine, sections, optional_bytes = struct.unpack_from("<HH12xH", image, pe + 4)
optional = pe + 24
entry, code, base = struct.unpack_from("<IIQ", image, optional + 16)
relocations, debug = optional + 112 + 5 * 8, optional + 112 + 6 * 8
stripped = optional + optional_bytes
header = struct.pack("<2sHBBHIIQ", b"VZ", machine, sections, image[optional + 68], stripped, entry, code, base)
# With no address for its relocations, it could be loaded only at its own base.
directories = struct.pack("<II", struct.unpack_from("<I", image, relocations)[0] or code, struct.unpack_from("<I", image, relocations + 4)[0])
with open(sys.argv[2], "wb") as file:
    file.write(header + directories + image[debug:debug + 8] + image[stripped:])
