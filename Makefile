VERSION := 0.1.0
PREFIX ?= /usr/local
BUILD ?= build
CFLAGS ?= -O2 -g

ifneq ($(V),1)
.SILENT:
endif

.DEFAULT_GOAL := all
.PHONY: all help deps demo check lint fuzz bench install uninstall dist deb clean

help: ## list these targets
	@awk -F ':.*## ' '/^[a-z]+:.*## / { printf "  make %-10s %s\n", $$1, $$2 }' Makefile src/package/package.mk
	@echo '  V=1 shows each command that make runs.'

deps: ## install the packages that are missing
	@sh src/package/deps.sh

# What follows asks pkg-config what is installed, so the other goals wait for `deps` and start afresh.
ifneq ($(filter deps,$(MAKECMDGOALS)),)
$(filter-out deps help,$(MAKECMDGOALS)): after-deps ; @:
.PHONY: after-deps
after-deps: deps
	@$(MAKE) --no-print-directory $(filter-out deps help,$(MAKECMDGOALS))
else

WARNINGS := -Wall -Wextra -Wshadow -Wconversion -Wstrict-prototypes -Wmissing-prototypes -Wvla $(WERROR)
LIBRARIES := glib-2.0 libpcre2-8 jansson zlib libelf libdw libdeflate capstone
INCLUDES := $(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(LIBRARIES)))
LIBS := $(shell pkg-config --libs $(LIBRARIES)) -liberty -lm
SRC_FLAGS := -std=gnu11 -D_GNU_SOURCE -DCPROF_VERSION='"$(VERSION)"' -Isrc $(INCLUDES)
TEST_FLAGS := $(SRC_FLAGS) -Itests -DBUILD_DIR='"$(abspath $(BUILD))"' \
    -DENGINE_LEFT_OUT=$(if $(filter command line,$(origin ENGINE)),1,0)

# Each folder may include only those after it; `make lint` checks that.
LAYERS := cli run render view read symbols process model base
SOURCES := $(wildcard $(LAYERS:%=src/%/*.c) $(LAYERS:%=src/%/*/*.c))
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)
SUPPORT := $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/support/*.c))
TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/*/test_*.c))
C_FILES = $(shell find src tests fixtures -name '*.[ch]' -o -name '*.cpp')

.SECONDARY:
include src/engine/engine.mk src/regions/regions.mk src/package/package.mk src/render/html/page.mk

all: $(BUILD)/cprof $(LIBCPROF) $(ENGINE) ## build cprof, libcprof and the fast engine

# A first build is silent for long enough to look stuck, so it announces itself.
$(BUILD)/src:
	@echo 'Building cprof in $(BUILD). V=1 shows each command.'
	@mkdir -p $@

$(OBJECTS) $(ENGINE_OBJECTS): | $(BUILD)/src

$(OBJECTS): $(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(SRC_FLAGS) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

# The command checks a cache's geometry with the engine's own code.
$(BUILD)/src/cli/geometry.o: src/engine/simulate/geometry.c src/engine/simulate/geometry.h
	@mkdir -p $(@D)
	$(CC) $(SRC_FLAGS) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) -c -o $@ $<

$(BUILD)/internal.a: $(filter-out %/main.o,$(OBJECTS)) $(BUILD)/src/cli/geometry.o $(LIBCPROF_OBJECTS)
	rm -f $@ && $(AR) rcs $@ $^

$(BUILD)/cprof: $(BUILD)/src/cli/main.o $(BUILD)/internal.a
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

demo: all ## profile a small example
	$(CC) -O1 -gdwarf-4 fixtures/demo.c -o $(BUILD)/demo
	$(BUILD)/cprof cache $(BUILD)/demo -n 2 --sort D1mr --show Ir,Dr,D1mr
	@echo; echo 'The same sum and the same reads, but walking down the columns misses 16 times as often.'
ifneq ($(ENGINE),)
	@echo
	$(BUILD)/cprof cache $(BUILD)/demo -n 1 --by data --show d1_misses,line_use
	@echo; echo 'The data is `matrix`: the program uses less than an eighth of the bytes that it fetches from it.'
endif

$(BUILD)/tests/%.o: tests/%.c
	@mkdir -p $(@D)
	$(CC) $(TEST_FLAGS) -Wall -Wextra $(WERROR) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(TESTS): %: %.o $(SUPPORT) $(BUILD)/internal.a
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS) $(shell pkg-config --libs cmocka)

check: $(TESTS:%=%.run) ## run the tests

%.run: % all
	@echo '$<'
	@$<

lint: $(patsubst %,%.tidy,$(filter %.c %.cpp,$(C_FILES))) ## check the code's format, and lint it and the manual
	clang-format --dry-run --Werror $(C_FILES)
	sh src/package/layers.sh $(LAYERS)
	mandoc -Tlint -Wwarning man/*.[0-9]

# Some programs of the tests use an attribute that only gcc has.
%.tidy: %
	@clang-tidy --quiet $< -- -Dnoipa=noinline $(if $(filter src/engine/%,$<),$(ENGINE_CFLAGS),$(if $(filter %.c,$<),$(TEST_FLAGS) -Isrc/regions,-std=c++20))

FUZZ_SECONDS ?= 600
fuzz: ## fuzz the readers, the suite's files, the views and the formats, with clang
	$(MAKE) CC=clang BUILD=$(BUILD)/fuzz CFLAGS='-O1 -g -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all' $(BUILD)/fuzz/fuzzer
	mkdir -p $(BUILD)/fuzz/corpus && cp fixtures/small.* fixtures/*.txt fixtures/*.prof fixtures/suite/cprof* $(BUILD)/fuzz/corpus
	cd $(BUILD)/fuzz && ./fuzzer -max_total_time=$(FUZZ_SECONDS) -timeout=10 -max_len=8192 corpus

$(BUILD)/fuzzer: $(BUILD)/tests/fuzz/fuzz.o $(BUILD)/internal.a
	$(CC) $(CFLAGS) -fsanitize=fuzzer -o $@ $^ $(LIBS)

bench: all ## measure against the stock tools, on an idle machine
	BUILD=$(BUILD) tests/bench/run.sh $(BENCH)

clean: ## remove the build folder
	rm -rf $(BUILD)

-include $(OBJECTS:.o=.d) $(SUPPORT:.o=.d) $(TESTS:=.d) $(BUILD)/tests/fuzz/fuzz.d
endif
