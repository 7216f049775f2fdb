# The fast engine is a Valgrind tool: a static program of Valgrind's core and these sources, with no C library.
# ENGINE is empty where it cannot be built, and `make ENGINE=` in a new build folder leaves it out.

valgrind_variable = $(shell pkg-config --variable=$(1) valgrind 2>/dev/null)
VALGRIND_ARCHIVES := $(wildcard $(foreach name,coregrind vex gcc-sup, \
    $(call valgrind_variable,libdir)/valgrind/lib$(name)-amd64-linux.a))

ENGINE_DIR := $(BUILD)/libexec/cprof
ENGINE_SOURCES := $(wildcard src/engine/*.c src/engine/*/*.c)
ENGINE_OBJECTS := $(ENGINE_SOURCES:%.c=$(BUILD)/%.o)
ENGINE_CFLAGS := -std=gnu11 -Isrc -isystem $(call valgrind_variable,includedir) \
    -DVGA_amd64=1 -DVGO_linux=1 -DVGP_amd64_linux=1 -DVGPV_amd64_linux_vanilla=1 \
    -fno-builtin -fno-stack-protector -fno-strict-aliasing -fno-pie
ENGINE :=

ifeq ($(origin ENGINE) $(call valgrind_variable,platform),file amd64-linux)
ifneq ($(findstring libcoregrind,$(VALGRIND_ARCHIVES)),)
ENGINE := $(ENGINE_DIR)/cprof-amd64-linux $(ENGINE_DIR)/valgrind-version
VALGRIND_VERSION := $(shell pkg-config --modversion valgrind)

# Rewritten only when Valgrind changes, which then rebuilds the engine.
ifneq ($(VALGRIND_VERSION),$(shell cat $(ENGINE_DIR)/valgrind-version 2>/dev/null))
.PHONY: $(ENGINE_DIR)/valgrind-version
endif
$(ENGINE_DIR)/valgrind-version:
	@mkdir -p $(@D)
	echo $(VALGRIND_VERSION) > $@

# CFLAGS and LDFLAGS are left out: sanitizers, coverage and hardening all need a C library.
# Valgrind reads the tool's own debug information, and before 3.20 gives up on clang's DWARF 5.
# A field that was stored as part of a vector is slow to load again.
$(ENGINE_OBJECTS): $(BUILD)/%.o: %.c $(ENGINE_DIR)/valgrind-version
	@mkdir -p $(@D)
	$(CC) $(ENGINE_CFLAGS) $(WARNINGS) -O2 -fno-tree-slp-vectorize -gdwarf-4 -MMD -MP -c -o $@ $<

# Where a source defines __wrap_NAME, the linker sends Valgrind's calls of NAME there; see system/core.h.
ENGINE_WRAPPED = $(sort $(subst __wrap_,,$(shell grep -oh '__wrap_[A-Za-z0-9_]*' $(ENGINE_SOURCES))))

# Unused sections are dropped because the image must be small; see system/memory.h.
$(ENGINE_DIR)/cprof-amd64-linux: $(ENGINE_OBJECTS) $(VALGRIND_ARCHIVES) src/engine/engine.ld
	$(CC) -static -nodefaultlibs -nostartfiles -u _start -Wl,--gc-sections -Wl,-T,src/engine/engine.ld \
	    $(ENGINE_WRAPPED:%=-Wl,--wrap=%) \
	    -Wl,-Ttext-segment=$(call valgrind_variable,valt_load_address) \
	    -o $@ $(ENGINE_OBJECTS) -Wl,--start-group $(VALGRIND_ARCHIVES) -lgcc -Wl,--end-group

-include $(ENGINE_OBJECTS:.o=.d)
endif
endif

# The simulator needs no Valgrind, so its test links it as ordinary code, sanitizers and all.
ifneq ($(findstring x86_64,$(shell $(CC) -dumpmachine)),)
$(BUILD)/tests/engine/test_simulator: \
    $(patsubst %,$(BUILD)/tests/engine/hosted/%.o,count/segment $(addprefix simulate/,compiler first_level line_use probes simulator))

$(BUILD)/tests/engine/hosted/%.o: src/engine/%.c $(wildcard src/engine/*.h src/engine/*/*.h)
	@mkdir -p $(@D)
	$(CC) -std=gnu11 -Isrc $(WARNINGS) $(CFLAGS) -c -o $@ $<
endif
