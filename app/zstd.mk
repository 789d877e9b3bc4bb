# zstd, which compresses what goes to a target over a serial line. Included by the Makefile, after its own rules.

HOST_LIBS += -lzstd
APP_OBJECTS += build/zstd/libzstd.a

build/zstd: FORCE | build/sdk/newlib
	scripts/zstd.sh $@ build/sdk/newlib

build/zstd/libzstd.a: | build/zstd ;
build/obj/bareperf.so: build/zstd/libzstd.a

build/obj/runtime/app/decompress.c.o: EXTRA := -isystem build/zstd
build/obj/runtime/app/decompress.c.o: | build/zstd

build/obj/host/host/targets/serial_demo.S.o build/obj/unit/host/targets/serial_demo.S.o: build/demo.elf
