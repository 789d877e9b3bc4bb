# SPDX-License-Identifier: GPL-2.0-or-later
i386_system_ss.add(files(
  'amd.c',
  'cores.c',
  'counters.c',
  'cpu.c',
  'cpuid.c',
  'events.c',
  'intel.c',
  'lies.c',
  'meter.c',
  'microarch.c',
  'msr.c',
  'opcode.c',
  'pmi.c',
  'source.c',
  'translate.c',
))
