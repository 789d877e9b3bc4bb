# Tests, lint, fuzzing and the benchmark. Included by the Makefile.

.PHONY: test test-full unit lint fuzz bench

SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=all
FUZZERS := $(patsubst tests/fuzz/%.c,build/fuzz/%,$(wildcard tests/fuzz/fuzz_*.c))
FUZZ_SECONDS ?= 60

build/packages-%: FORCE
	scripts/packages.sh $*
	mkdir -p build && touch -a $@

include tests/unit/unit.mk

build/make-up: build/obj/host/tests/make_up.c.o build/obj/host/tests/unit/support/made_up.c.o build/obj/host.a
	$(CC) $^ -o $@

test: unit tools build/make-up build/kernel.elf build/qemu-vpmu build/packages-test
	tests/run.sh tests/commands tests/vpmu

test-full: tools build/kernel.elf build/qemu-vpmu build/packages-test
	tests/run.sh tests/guests tests/install tests/slow

# Clang alone objects to the end of an empty vector, a null pointer plus 0.
build/fuzz/%: tests/fuzz/%.c $(call sources,$(FREESTANDING) $(HOSTED) host/events) | build/packages-fuzz
	mkdir -p $@-corpus
	clang $(COMMON) -O1 $(SANITIZE) -fsanitize=fuzzer -fno-sanitize=pointer-overflow $^ $(HOST_LIBS) -o $@

fuzz: $(FUZZERS) build/events.bin
	for fuzzer in $(FUZZERS); do \
	    words=$$(ls tests/fuzz/$${fuzzer##*/}.dict 2>/dev/null); \
	    $$fuzzer $${words:+-dict=$$words} -max_total_time=$(FUZZ_SECONDS) -artifact_prefix=build/fuzz/ \
	        $$fuzzer-corpus || exit; \
	done

bench: tools build/qemu-vpmu build/make-up build/packages-test
	tests/benchmark/table.sh
	tests/benchmark/commands.sh

# ---- Lint. Each file is checked with the flags that it is built with ----

FILES = $(shell find . -path ./build -prune -o -path ./.git -prune -o -type f -printf '%P\n')
TIDY_RUNTIME := $(filter %.c,$(call sources,$(DRIVER) arch/x86 boot runtime runtime/nmi $(APP) $(DXE) $(SDK)))
TIDY_KERNEL := $(wildcard examples/kernel/*.c)
TIDY_UEFI := $(wildcard tests/uefi/*.c)
TIDY_HOST := $(filter-out $(TIDY_UEFI) $(TIDY_RUNTIME) $(TIDY_KERNEL) qemu/%,$(filter %.c,$(FILES)))
CLANG_NEWLIB := --target=x86_64-linux-gnu -nostdlibinc -isystem build/sdk/include -isystem build/sdk/newlib/include

$(TIDY_RUNTIME:%=tidy/%): TIDY_FLAGS = $(COMMON) $(CLANG_NEWLIB) $(GNU_EFI)
$(TIDY_KERNEL:%=tidy/%): TIDY_FLAGS = --target=x86_64-linux-gnu -ffreestanding -Iinclude
$(TIDY_UEFI:%=tidy/%): TIDY_FLAGS = --target=x86_64-unknown-windows -ffreestanding -I. $(GNU_EFI)
$(TIDY_HOST:%=tidy/%): TIDY_FLAGS = $(COMMON) -Iinclude

tidy/%: FORCE | build/packages-lint build/sdk/newlib build/sdk/include
	output=$$(clang-tidy --quiet $* -- $(TIDY_FLAGS) 2>&1) || { echo "$$output" | grep -v 'warnings generated'; exit 1; }

lint: $(addprefix tidy/,$(TIDY_RUNTIME) $(TIDY_KERNEL) $(TIDY_UEFI) $(TIDY_HOST)) build/qemu-vpmu
	clang-format --dry-run --Werror $(filter %.c %.h,$(FILES))
	shellcheck -x .ci/run $(filter %.sh %.bash %.bats,$(FILES))
	qemu/lint.sh
	echo 'lint: clean'
