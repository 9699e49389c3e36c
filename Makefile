# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The commands; "make help" lists them. The module list is in Kbuild.

VERSION := 0.1.0

# Everything built goes under here.
B := build
KERNEL := 6.12
FUZZ_SECONDS := 1200
SOAK_SECONDS := 3600

MAKEFLAGS += --no-builtin-rules --no-print-directory
.DELETE_ON_ERROR:
.SECONDARY:

# "make V=1" shows whole commands.
Q := $(if $(V),,@)
show = @$(if $(V)$(findstring s,$(firstword -$(MAKEFLAGS))),:,printf '  %-7s %s\n' $1 $@)

.PHONY: all
all: modules user man

include tools/build/modules.mk
include tools/build/user.mk
include tools/build/install.mk

RUN = tools/vm/run --kernel $(KERNEL)
WITH_SERVERS = servers=$$(tools/vm/prepare servers) && PATH="$$PATH:$$servers"

.PHONY: demo shell bench test test-debug test-debug-core test-interop test-interop-core \
	test-interop-quick test-all fuzz soak deb record-abi lint compile_commands.json clean help
demo:
	$(Q)tools/vm/prepare packages ibverbs-providers ibverbs-utils
	$(Q)$(RUN) tools/demo

shell:
	$(Q)tools/vm/prepare packages ibverbs-providers ibverbs-utils iproute2
	$(Q)$(WITH_SERVERS) $(RUN) --tty --timeout 0 bash

bench:
	$(Q)tools/vm/prepare packages python3 perftest ibverbs-providers ibverbs-utils iproute2 procps \
		strace librdmacm-dev qperf nvme-cli ucx-utils infiniband-diags ibsim-utils gnuplot-nox
	$(Q)tools/vm/prepare kernel $(KERNEL) >/dev/null
	$(Q)$(MAKE) -s B=build/guest KDIR=none STRICT=1 bench-programs
	$(Q)$(WITH_SERVERS) $(RUN) --cpus 2 --timeout 7200 tools/bench/run $(BENCH) >build/bench.json
	$(Q)tools/bench/report build/bench.json build/bench.svg

test:
	$(Q)tools/testing/suite $(KERNEL) host -- $(T)

test-debug:
	$(Q)tools/testing/suite debug debug-bridge -- $(T)

test-debug-core:
	$(Q)tools/testing/suite debug-core -- $(T)

test-interop:
	$(Q)tools/testing/suite interop-$(KERNEL) cluster wires-$(KERNEL) routed-$(KERNEL) guests -- $(T)

test-interop-core:
	$(Q)tools/testing/suite interop-$(KERNEL) wires-core -- $(T)

test-interop-quick:
	$(Q)tools/testing/suite interop-quick wires-quick -- $(T)

test-all:
	$(Q)tools/testing/suite --resume \
		6.12 6.1 interop-6.12 cluster bridge-6.1 newest-rdma-core wires-6.12 wires-6.1 \
		routed-6.12 routed-6.1 guests debug debug-bridge debug-ipoib debug-wires debug-routed \
		debug-unload newest bridge-newest wires-newest releases-newest arm64 kcsan kcsan-wires \
		slow-6.12 slow-6.1 host host-slow -- $(T)

fuzz:
	$(Q)tools/testing/fuzz/run $(FUZZ_SECONDS) $(FUZZ_SEED)

soak:
	$(Q)tools/vm/prepare packages ibverbs-providers iproute2 jq procps rdmacm-utils
	$(Q)$(WITH_SERVERS) tools/vm/run --kernel debug --timeout $$(($(SOAK_SECONDS) + 1800)) \
		tools/testing/soak/soak $(SOAK_SECONDS) $(or $(SOAK_SEED),$$$$)

deb:
	$(Q)tools/build/deb $(B)/deb

record-abi:
	$(Q)tools/testing/abi/record

lint:
	$(Q)tools/build/lint $(CHECKS)

compile_commands.json: modules
	$(Q)tools/vm/prepare packages jq
	$(Q)tools/build/compile-commands $(B) >$@

clean:
	$(Q)rm -rf $(B) compile_commands.json

help:
	@echo 'make [KDIR=DIR]      build the modules, library and tools, under build/'
	@echo 'make install         install them (DESTDIR, PREFIX); also: uninstall'
	@echo 'make deb             build Debian packages, in build/deb/'
	@echo 'make demo            copy a file by RDMA in a guest; pull a cable under a job on a cluster'
	@echo 'make shell           a shell in a guest, with the modules loaded'
	@echo 'make test [T=NAMES]  the tests, or the named ones'
	@echo 'make test-debug      the tests, under KASAN, UBSAN, lockdep and kmemleak'
	@echo 'make test-debug-core the quicker part of that'
	@echo 'make test-interop    rdma-core, perftest, OpenSM, UCX, MPI and others, unmodified'
	@echo 'make test-interop-core  that, with only some tests of the wires and the routers'
	@echo 'make test-interop-quick the part of that which CI runs'
	@echo 'make test-all        the tests on every kernel, and the slow ones; resumes where it stopped'
	@echo 'make fuzz            fuzz the ioctls and rings (FUZZ_SECONDS, FUZZ_SEED)'
	@echo 'make soak            all traffic at once, among mishaps (SOAK_SECONDS, SOAK_SEED)'
	@echo 'make record-abi      add what is new to the records of the ABI'
	@echo 'make bench           speed beside rxe, siw and others (BENCH=all, or rows by name)'
	@echo 'make bench-programs  only the programs that the benchmark runs'
	@echo 'make lint            static checks (CHECKS=NAMES picks some)'
	@echo 'make compile_commands.json'
	@echo 'make clean           remove what was built; downloads stay cached'
	@echo
	@echo "KERNEL=6.1, 6.12, newest, debug or kcsan picks the guest's kernel. V=1 shows commands."
