# The PEI module, for both of the modes that PEI may run in. Included by the Makefile.

PEI := arch/x86/pei pei
PEI_FLAGS = $(COMMON) $(BARE) $(NO_VECTORS) -include pei/hidden.h -ffreestanding -fno-asynchronous-unwind-tables -fno-jump-tables -O2

IA32_CC = $(TARGET_CC)
IA32_FLAGS = $(PEI_FLAGS) -m32
X64_CC = $(TARGET_CC)
X64_FLAGS = $(PEI_FLAGS)
$(eval $(call compile_rule,IA32))
$(eval $(call compile_rule,X64))

tools: build/IA32/bareperf-pei.efi build/X64/bareperf-pei.efi build/bareperf-pei.inf

build/IA32/bareperf-pei.efi: $(call objects,IA32,$(PEI))
build/X64/bareperf-pei.efi: $(call objects,X64,$(PEI))
build/obj/IA32/pei/into_dxe.c.o: build/obj/X64/long_mode.efi
build/obj/X64/long_mode.efi: $(call objects,X64,arch/x86/pei pei/long_mode) build/obj/X64/pei/header.S.o pei/link.sh pei/module.lds
	pei/link.sh X64 $@ $(filter %.o,$^)

build/%/bareperf-pei.efi: pei/link.sh pei/module.lds
	mkdir -p $(@D)
	pei/link.sh $* $@ $(filter %.o,$^)

build/bareperf-pei.inf: pei/bareperf-pei.inf
	mkdir -p $(@D)
	sed 's/@VERSION@/$(VERSION)/' $< >$@
