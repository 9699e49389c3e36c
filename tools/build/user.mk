# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# User space. Sources are found by wildcard, so a new file needs no line here.

# Empty where there are no 32-bit programs.
# The kernel's headers for x86 serve both widths. Debian's cross compiler would evict gcc-multilib.
CC32 ?= gcc -m32 -idirafter /usr/include/x86_64-linux-gnu
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config

# include/rnicpi/ is the kernel's, and must stay off this path.
USER_FLAGS = -std=gnu11 -D_GNU_SOURCE= -DRNICPI_VERSION='"$(VERSION)"' -pthread \
	     -Iuserlib/include -Iinclude/uapi -Wall -Wextra $(if $(STRICT),-Werror)
COMPILE = $(USER_FLAGS) $(OBJECT_FLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<
LINK = -pthread $(CFLAGS) $(LDFLAGS) -o $@ $(filter %.o,$^)
# Empty for a system's own directories.
RUNPATH = -Wl,-rpath,'$$ORIGIN$(if $(filter %.so,$@),,/../lib)'
USE_LIBRARY = -L$(B)/lib -lrnicpi $(RUNPATH)
TOOL_PACKAGES := json-c libmnl libseccomp
SANITIZE_PACKAGES := json-c libdw

objects = $(patsubst %.c,$(B)/$1/%.o,$2)

LIBRARY_SOURCES := $(wildcard userlib/librnicpi/*.c)
PRELOAD_SOURCES := $(wildcard userlib/verbs/*.c)
SANITIZER_SOURCES := $(wildcard userlib/sanitize/*.c)
SANITIZE_SOURCES := $(wildcard tools/sanitize/*.c)
SDP_SOURCES := $(wildcard userlib/sdp/*.c)
SDP_SHARED_SOURCES := $(filter-out %/preload.c,$(SDP_SOURCES))
EXAMPLE_SOURCES := $(wildcard userlib/examples/*.c)
TOOL_SOURCES := $(sort $(shell find tools/rnicpi -name '*.c'))
TEST_SOURCES := $(wildcard tools/testing/*/*_test.c)
TEST_LIB_SOURCES := $(wildcard $(addprefix tools/testing/lib/,*.c verbs/*.c model/*.c debug/*.c))
SUBNET_LIB_SOURCES := $(wildcard tools/testing/lib/subnet/*.c)
FUZZER_SOURCES := $(wildcard tools/testing/fuzz/*.c tools/testing/fuzz/ops/*.c)
STOCK_END := tools/testing/lib/stock/end.c
INTEROP_SOURCES := $(STOCK_END) $(addprefix tools/testing/stock/,extensions.c lawful.c rings.c \
	verbs.c verdicts.c)
WIRE_PROGRAMS := portable hostile_roce hostile_iwarp iwarp_rules late_receiver
TWO_HOST_SOURCES := tools/testing/ipoib/datagrams.c tools/testing/cm/two_cms.c
SOAK_SOURCES := $(wildcard tools/testing/soak/*.c)
WIRE_SOURCES := $(wildcard tools/testing/wires/*.c tools/scenarios/*.c)

# The programs whose heads declare something. $1 is a setting of heads.awk.
declaring = $(addprefix $(B)/tests/,$(if $(TEST_SOURCES), \
	$(shell awk -f tools/testing/lib/heads.awk -v $1 $(TEST_SOURCES) | cut -d' ' -f2)))

SONAME := librnicpi.so.1
LIBRARY := $(if $(LIBRARY_SOURCES),$(B)/lib/librnicpi.so)
PRELOAD := $(B)/lib/librnicpi-verbs.so
SANITIZER := $(B)/lib/librnicpi-sanitize.so
SANITIZE := $(B)/lib/rnicpi-sanitize
LIBSDP := $(B)/lib/libsdp.so
EXAMPLES := $(EXAMPLE_SOURCES:userlib/examples/%.c=$(B)/bin/rnicpi-%)
TOOL := $(if $(TOOL_SOURCES),$(B)/bin/rnicpi)
TESTS := $(addprefix $(B)/tests/,$(basename $(notdir $(TEST_SOURCES))))
TESTS_32 := $(call declaring,'stages=core-32 debug-32')
SUBNET_TESTS := $(call declaring,needing=subnet)
INTEROP_TESTS := $(addprefix $(B)/tests/,extensions lawful rings verbs verdicts)
WIRE_TESTS := $(addprefix $(B)/tests/,$(WIRE_PROGRAMS))
HARNESS := $(B)/harness/kselftest_harness.h

.PHONY: user man tests
man: $(B)/man/made
user: $(LIBRARY) $(PRELOAD) $(SANITIZER) $(SANITIZE) $(LIBSDP) $(EXAMPLES) $(TOOL) | $(B)/bin $(B)/lib
tests: $(TESTS) $(INTEROP_TESTS) $(WIRE_TESTS) \
	$(B)/tests/traffic $(B)/tests/rnicpi-fuzz $(B)/tests/soak-worker $(B)/tests/dial \
	$(if $(CC32),$(TESTS_32) $(B)/tests/dial32)

$(B)/bin $(B)/lib $(B)/tests:
	$(Q)mkdir -p $@

$(B)/obj/%.o: %.c Makefile tools/build/user.mk | $(BUILD_TOOLS)
	$(call show,CC)
	$(Q)mkdir -p $(@D)
	$(Q)$(CC) $(COMPILE)

$(B)/obj32/%.o: %.c Makefile tools/build/user.mk | $(BUILD_TOOLS)
	$(call show,CC32)
	$(Q)mkdir -p $(@D)
	$(Q)$(CC32) -D_FILE_OFFSET_BITS=64 $(COMPILE)

# The preload once more, as the front of the sanitizer.
$(B)/obj-sanitize/%.o: %.c Makefile tools/build/user.mk | $(BUILD_TOOLS)
	$(call show,CC)
	$(Q)mkdir -p $(@D)
	$(Q)$(CC) -DSANITIZE $(COMPILE)

$(B)/obj/userlib/librnicpi/%.o: OBJECT_FLAGS = -fPIC
# Its structs overlay libibverbs' own.
$(B)/obj/userlib/verbs/%.o $(B)/obj-sanitize/%.o $(B)/obj/userlib/sanitize/%.o: \
	OBJECT_FLAGS = -fPIC -fvisibility=hidden -fno-strict-aliasing
# Small calls are most of what it costs an emulated CPU. Its free() must find its data with none.
$(B)/obj-sanitize/%.o $(B)/obj/userlib/sanitize/%.o: OBJECT_FLAGS += -flto -ftls-model=initial-exec
%/userlib/verbs/lookup.o: override CFLAGS += -O2 -foptimize-sibling-calls -fno-lto
$(B)/obj/userlib/sdp/%.o: OBJECT_FLAGS = -fPIC -fvisibility=hidden
$(B)/obj/tools/rnicpi/%.o: OBJECT_FLAGS = -Itools/rnicpi -Iuserlib \
	$(shell $(PKG_CONFIG) --cflags $(TOOL_PACKAGES))
$(B)/obj/tools/sanitize/%.o: OBJECT_FLAGS = -Iuserlib -Itools/rnicpi \
	$(shell $(PKG_CONFIG) --cflags $(SANITIZE_PACKAGES))

$(B)/lib/$(SONAME): $(call objects,obj,$(LIBRARY_SOURCES)) userlib/librnicpi/librnicpi.map | $(B)/lib
	$(call show,LD)
	$(Q)$(CC) -shared $(LINK) -Wl,-soname,$(SONAME),-z,defs,--version-script=$(filter %.map,$^)

$(B)/lib/librnicpi.so: $(B)/lib/$(SONAME)
	$(Q)ln -sf $(SONAME) $@

$(PRELOAD): $(call objects,obj,$(PRELOAD_SOURCES)) $(LIBRARY)
	$(call show,LD)
	$(Q)$(CC) -shared $(LINK) -Wl,-soname,$(@F),-z,defs,-Bsymbolic-functions $(USE_LIBRARY)

# Its own calls of free() must reach the program's allocator, so they are not bound here.
$(SANITIZER): $(call objects,obj-sanitize,$(PRELOAD_SOURCES)) \
		$(call objects,obj,$(SANITIZER_SOURCES)) $(LIBRARY)
	$(call show,LD)
	$(Q)$(CC) -shared -flto=auto -fno-strict-aliasing -ftls-model=initial-exec $(LINK) \
		-Wl,-soname,$(@F),-z,defs $(USE_LIBRARY)

# It finds the sanitizer beside librnicpi, of which it calls nothing.
$(SANITIZE): $(call objects,obj,$(SANITIZE_SOURCES) \
		$(addprefix tools/rnicpi/,lib/command.c lib/report.c run/launch.c)) $(LIBRARY)
	$(call show,LD)
	$(Q)$(CC) $(LINK) -Wl,--no-as-needed $(USE_LIBRARY) \
		$(shell $(PKG_CONFIG) --libs $(SANITIZE_PACKAGES))

$(LIBSDP): $(call objects,obj,$(SDP_SOURCES)) | $(B)/lib
	$(call show,LD)
	$(Q)$(CC) -shared $(LINK) -Wl,-soname,libsdp.so,-z,defs,-z,now

$(B)/bin/rnicpi-%: $(B)/obj/userlib/examples/%.o $(LIBRARY) | $(B)/bin
	$(call show,LD)
	$(Q)$(CC) $(LINK) $(USE_LIBRARY)

$(B)/bin/rnicpi: $(call objects,obj,$(TOOL_SOURCES) $(SDP_SHARED_SOURCES)) $(LIBRARY) | $(B)/bin
	$(call show,LD)
	$(Q)$(CC) $(LINK) $(USE_LIBRARY) $(shell $(PKG_CONFIG) --libs $(TOOL_PACKAGES)) -lm

$(B)/man/made: tools/build/manpages.awk $(LIBRARY_SOURCES) $(wildcard userlib/include/rnicpi/*.h)
	$(call show,MAN)
	$(Q)rm -rf $(@D) && mkdir -p $(@D)
	$(Q)awk -v out=$(@D) -v version=$(VERSION) -f $< $(filter-out $< %/ring.h,$^)
	$(Q)touch $@

$(HARNESS):
	$(Q)mkdir -p $(@D)
	$(Q)source=$$(tools/vm/prepare source) && cp "$$source"/tools/testing/selftests/*.h $(@D)

TEST_OBJECTS := $(foreach dir,obj obj32,$(call objects,$(dir),$(TEST_SOURCES) $(TEST_LIB_SOURCES)))
TEST_OBJECTS += $(call objects,obj,$(SUBNET_LIB_SOURCES) $(INTEROP_SOURCES))
TEST_OBJECTS += $(call objects,obj,$(TWO_HOST_SOURCES))
$(TEST_OBJECTS): $(HARNESS)
$(TEST_OBJECTS): OBJECT_FLAGS = -isystem $(B)/harness -Itools/testing

# Looking up a host's name needs the shared C library.
STATIC_SOURCES := $(filter-out %/address.c %/conn.c,$(LIBRARY_SOURCES))

# $1 is a test's source. The 32-bit program is static, as the host has no such libc.
define test_rules
$(B)/tests/$(basename $(notdir $1)): $(call objects,obj,$1 $(TEST_LIB_SOURCES)) $(LIBRARY) \
		| $(B)/tests
	$$(call show,LD)
	$$(Q)$$(CC) $$(LINK) $(if $(LIBRARY),$$(USE_LIBRARY))

$(B)/tests/$(basename $(notdir $1))32: \
		$(call objects,obj32,$1 $(TEST_LIB_SOURCES) $(STATIC_SOURCES)) | $(B)/tests
	$$(call show,LD32)
	$$(Q)$$(CC32) -static $$(LINK)
endef
$(foreach source,$(TEST_SOURCES),$(eval $(call test_rules,$(source))))

$(SUBNET_TESTS): $(call objects,obj,$(SUBNET_LIB_SOURCES))

$(INTEROP_TESTS): $(B)/tests/%: $(call objects,obj,tools/testing/stock/%.c $(STOCK_END)) | $(B)/tests
	$(call show,LD)
	$(Q)$(CC) $(LINK) -libverbs

$(B)/obj/tools/testing/wires/%.o: OBJECT_FLAGS = -Itools/testing

$(B)/tests/hostile_iwarp $(B)/tests/iwarp_rules: $(call objects,obj,tools/testing/wires/mpa_peer.c)
$(WIRE_TESTS): $(B)/tests/%: $(call objects,obj,$(addprefix tools/testing/wires/,%.c side.c) \
		$(TEST_LIB_SOURCES)) $(LIBRARY) | $(B)/tests
	$(call show,LD)
	$(Q)$(CC) $(LINK) $(USE_LIBRARY)

$(B)/obj/tools/scenarios/%.o: OBJECT_FLAGS = -Itools/testing

$(B)/tests/traffic: $(call objects,obj,tools/scenarios/traffic.c tools/testing/wires/side.c \
		$(TEST_LIB_SOURCES)) $(LIBRARY) | $(B)/tests
	$(call show,LD)
	$(Q)$(CC) $(LINK) $(USE_LIBRARY)

$(B)/obj/tools/testing/soak/%.o: OBJECT_FLAGS = -Itools/testing

$(B)/tests/soak-worker: $(call objects,obj,$(SOAK_SOURCES) $(TEST_LIB_SOURCES)) $(LIBRARY) | $(B)/tests
	$(call show,LD)
	$(Q)$(CC) $(LINK) $(USE_LIBRARY)

$(B)/tests/dial: $(B)/obj/tools/testing/sdp/dial.o | $(B)/tests
	$(call show,LD)
	$(Q)$(CC) $(LINK)

$(B)/tests/dial32: $(B)/obj32/tools/testing/sdp/dial.o | $(B)/tests
	$(call show,LD32)
	$(Q)$(CC32) -static $(LINK)

# For the tests of the sanitizers and valgrind. Unoptimised, each statement keeps its line.
WATCHED_PROGRAMS := $(addprefix $(B)/tests/,careless dial-asan exchange exchange-asan mistakes \
	mistakes-asan)
$(filter-out %/dial-asan,$(WATCHED_PROGRAMS)): $(STOCK_END) $(STOCK_END:.c=.h)
$(B)/tests/careless: tools/testing/stock/careless.c
$(B)/tests/dial-asan: tools/testing/sdp/dial.c
$(B)/tests/exchange $(B)/tests/exchange-asan: tools/testing/sanitize/exchange.c
$(B)/tests/mistakes $(B)/tests/mistakes-asan: tools/testing/sanitize/mistakes.c
$(WATCHED_PROGRAMS): | $(B)/tests
	$(call show,LD)
	$(Q)$(CC) $(USER_FLAGS) -Itools/testing $(CFLAGS) $(if $(findstring /mistakes,$@),-O0) -o $@ \
		$(if $(filter %-asan,$@),-fsanitize=address) $(filter %.c,$^) \
		-Wl,--as-needed -lrdmacm -libverbs

$(B)/tests/exchange-static: tools/testing/sanitize/exchange.c $(STOCK_END) | $(B)/tests
	$(call show,LD)
	$(Q)$(CC) $(USER_FLAGS) -Itools/testing $(CFLAGS) -DRDMA_STATIC_PROVIDERS=rxe -static -o $@ $^ \
		-Wl,--no-warnings -lrxe-rdmav34 -libverbs -lnl-route-3 -lnl-3

$(B)/tests/spoiled_keys.so: tools/testing/stock/spoiled_keys.c | $(B)/tests
	$(call show,LD)
	$(Q)$(CC) $(USER_FLAGS) $(CFLAGS) -shared -fPIC -o $@ $<

$(B)/tests/collectives: tools/testing/stock/collectives.c | $(B)/tests
	$(call show,MPICC)
	$(Q)mpicc.openmpi $(USER_FLAGS) $(CFLAGS) -o $@ $<

# For conda-forge's MPIs, whose own wrappers want conda's compiler.
$(B)/tests/collectives-%: tools/testing/stock/collectives.c | $(B)/tests
	$(call show,LD)
	$(Q)prefix=$$(tools/vm/prepare conda $*) && $(CC) $(USER_FLAGS) $(CFLAGS) -o $@ $< \
		-isystem "$$prefix/include" -L"$$prefix/lib" -Wl,-rpath,"$$prefix/lib" -lmpi

$(B)/tests/datagrams: $(B)/obj/tools/testing/ipoib/datagrams.o
$(B)/tests/two_cms: $(B)/obj/tools/testing/cm/two_cms.o
$(B)/tests/datagrams $(B)/tests/two_cms: $(call objects,obj,$(TEST_LIB_SOURCES)) $(LIBRARY) \
		| $(B)/tests
	$(call show,LD)
	$(Q)$(CC) $(LINK) $(USE_LIBRARY) -lrdmacm -libverbs

BENCH_PROGRAMS := $(patsubst tools/bench/%.c,$(B)/tests/%,$(wildcard tools/bench/*.c))

.PHONY: bench-programs
bench-programs: $(BENCH_PROGRAMS)
$(BENCH_PROGRAMS): $(B)/tests/%: tools/bench/%.c | $(B)/tests
	$(call show,LD)
	$(Q)$(CC) $(USER_FLAGS) $(CFLAGS) -o $@ $< -lrdmacm -libverbs

$(B)/obj/tools/testing/fuzz/%.o: OBJECT_FLAGS = -Itools/testing

$(B)/tests/rnicpi-fuzz: $(call objects,obj,$(FUZZER_SOURCES) $(TEST_LIB_SOURCES)) $(LIBRARY) \
		| $(B)/tests
	$(call show,LD)
	$(Q)$(CC) $(LINK) $(USE_LIBRARY)

PARSER_SOURCES := $(wildcard $(addprefix tools/rnicpi/,lib/command.c lib/quantity.c \
	$(addprefix topology/,parser/*.c topology.c write.c cable.c prefix.c)))

$(B)/tests/topology-fuzz: tools/testing/topology/fuzz.c $(PARSER_SOURCES) \
		$(wildcard tools/rnicpi/*/*.h tools/rnicpi/*/*/*.h) | $(B)/tests
	$(call show,CLANG)
	$(Q)clang $(USER_FLAGS) -Itools/rnicpi -O1 -g -fsanitize=fuzzer,address,undefined \
		-fno-sanitize-recover=all -o $@ $(filter %.c,$^) -lm

# The command, with a stand-in for the kernel.
$(B)/tests/rnicpi-looping: $(call objects,obj,tools/testing/topology/looping.c \
		$(filter-out %/netlink.c,$(TOOL_SOURCES)) $(SDP_SHARED_SOURCES)) $(LIBRARY) | $(B)/tests
	$(call show,LD)
	$(Q)$(CC) $(LINK) $(USE_LIBRARY) $(shell $(PKG_CONFIG) --libs $(TOOL_PACKAGES)) -lm

$(B)/obj/tools/testing/topology/looping.o: OBJECT_FLAGS = -Itools/rnicpi
$(B)/obj/tools/testing/topology/looping.o: tools/rnicpi/lib/netlink.h

TIDY_TARGETS := $(addprefix tidy/,$(LIBRARY_SOURCES) $(PRELOAD_SOURCES) \
	$(SANITIZER_SOURCES) $(SANITIZE_SOURCES) $(SDP_SOURCES) $(EXAMPLE_SOURCES) $(TOOL_SOURCES))

.PHONY: clang-tidy $(TIDY_TARGETS)
clang-tidy: $(TIDY_TARGETS)
$(TIDY_TARGETS): tidy/%:
	$(Q)clang-tidy --quiet $* -- $(USER_FLAGS) -Iuserlib -Itools/rnicpi -fno-caret-diagnostics \
		$(shell $(PKG_CONFIG) --cflags $(TOOL_PACKAGES))

-include $(wildcard $(addprefix $(B)/obj*/,$(patsubst %.c,%.d, \
	$(LIBRARY_SOURCES) $(EXAMPLE_SOURCES) $(TOOL_SOURCES) $(TEST_SOURCES) $(TEST_LIB_SOURCES) \
	$(PRELOAD_SOURCES) $(SUBNET_LIB_SOURCES) $(FUZZER_SOURCES) \
	$(SANITIZER_SOURCES) $(SANITIZE_SOURCES) \
	$(INTEROP_SOURCES) $(SDP_SOURCES) $(WIRE_SOURCES) $(SOAK_SOURCES) $(TWO_HOST_SOURCES))))
