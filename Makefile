VERSION := 0.1.0
PREFIX ?= /usr/local
BUILD ?= build
CFLAGS ?= -O2 -g

WARNINGS := -Wall -Wextra -Wshadow -Wconversion -Wstrict-prototypes -Wmissing-prototypes -Wvla $(WERROR)
LIBRARIES := glib-2.0 libpcre2-8 jansson zlib
# Expanded on use, so that `deps` can install the libraries first.
INCLUDES = $(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(LIBRARIES)))
SRC_FLAGS = -std=gnu11 -D_GNU_SOURCE -DCPROF_VERSION='"$(VERSION)"' -Isrc $(INCLUDES)
TEST_FLAGS = $(SRC_FLAGS) -Itests -DBUILD_DIR='"$(abspath $(BUILD))"'
LIBS = $(shell pkg-config --libs $(LIBRARIES)) -lm

SOURCES := $(wildcard $(addsuffix /*.c,src/cli src/run src/read src/model src/render))
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)
SUPPORT := $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/support/*.c))
TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/*/test_*.c))

.DEFAULT_GOAL := all
.SECONDARY:
.PHONY: all help deps demo check clean

-include src/engine/engine.mk src/regions/regions.mk src/render/page/page.mk

all: $(BUILD)/cprof $(LIBCPROF) $(ENGINE) ## build cprof, libcprof and the fast engine

help: ## list these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-10s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

$(BUILD)/internal.a: $(filter-out %/main.o,$(OBJECTS))
	rm -f $@ && $(AR) rcs $@ $^

$(BUILD)/cprof: $(BUILD)/src/cli/main.o $(BUILD)/internal.a $(filter %.a,$(LIBCPROF))
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

$(OBJECTS): $(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(SRC_FLAGS) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/tests/%.o: tests/%.c
	@mkdir -p $(@D)
	$(CC) $(TEST_FLAGS) -Wall -Wextra $(WERROR) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(TESTS): %: %.o $(SUPPORT) $(BUILD)/internal.a $(filter %.a,$(LIBCPROF))
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS) $(shell pkg-config --libs cmocka)

check: $(TESTS:%=%.run) ## run the tests

%.run: % all
	$<

clean: ## remove the build folder
	rm -rf $(BUILD)

-include $(OBJECTS:.o=.d) $(SUPPORT:.o=.d) $(TESTS:=.d)
