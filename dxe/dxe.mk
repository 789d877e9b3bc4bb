# The resident driver and its option ROM. Included by the Makefile.

DXE_OBJECTS := $(IMAGE_OBJECTS) $(call objects,runtime,$(DXE))

tools: build/bareperf-dxe.efi build/bareperf-dxe.rom build/bareperf-dxe.inf

build/obj/bareperf-dxe.so: $(DXE_OBJECTS) boot/image.lds
	$(call link_image,$(DXE_OBJECTS))

build/bareperf-dxe.efi: build/obj/bareperf-dxe.so boot/make-image.sh
	boot/make-image.sh efi-bsdrv-x86_64 $< $@

build/bareperf-dxe.rom: build/bareperf-dxe.efi scripts/option-rom.sh
	scripts/option-rom.sh $< $@

build/bareperf-dxe.inf: dxe/bareperf-dxe.inf build/bareperf-dxe.efi
	sed 's/@VERSION@/$(VERSION)/' $< >$@
