# libcprof, which users link into their own programs. It needs only libc.

LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
# Outside the system's own folders, a user's program must be told where the library is.
RPATH = $(if $(filter /usr/lib% /lib%,$(LIBDIR)),,$(RPATH_FLAG))
RPATH_FLAG := -Wl,-rpath,$${libdir}

LIBCPROF_SONAME := libcprof.so.0
LIBCPROF_OBJECTS := $(patsubst src/regions/%.c,$(BUILD)/libcprof/%.o,$(wildcard src/regions/*.c))
LIBCPROF := $(BUILD)/libcprof.a $(BUILD)/libcprof.so

# Position-independent in the archive too, so that it can go into a user's shared library.
$(BUILD)/libcprof/%.o: src/regions/%.c $(wildcard src/regions/*.h)
	@mkdir -p $(@D)
	$(CC) -std=c11 -D_GNU_SOURCE $(WARNINGS) $(CFLAGS) -fPIC -fvisibility=hidden -c -o $@ $<

$(BUILD)/libcprof.a: $(LIBCPROF_OBJECTS)
	rm -f $@
	$(AR) rcs $@ $^

# nodelete: the statistics outlive a plug-in that brought the library in.
$(BUILD)/$(LIBCPROF_SONAME): $(LIBCPROF_OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -pthread -Wl,-soname,$(LIBCPROF_SONAME),-z,now,-z,nodelete -o $@ $^

$(BUILD)/libcprof.so: $(BUILD)/$(LIBCPROF_SONAME)
	ln -sf $(LIBCPROF_SONAME) $@

.PHONY: install-regions uninstall-regions

install-regions: $(LIBCPROF)
	install -d "$(DESTDIR)$(INCLUDEDIR)" "$(DESTDIR)$(LIBDIR)/pkgconfig"
	install -m 644 src/regions/cprof.h "$(DESTDIR)$(INCLUDEDIR)"
	install -m 644 $(BUILD)/libcprof.a $(BUILD)/$(LIBCPROF_SONAME) "$(DESTDIR)$(LIBDIR)"
	ln -sf $(LIBCPROF_SONAME) "$(DESTDIR)$(LIBDIR)/libcprof.so"
	sed -e 's|@LIBDIR@|$(LIBDIR)|; s|@INCLUDEDIR@|$(INCLUDEDIR)|; s|@VERSION@|$(VERSION)|; s|@RPATH@|$(RPATH)|' \
	    src/regions/cprof.pc.in >"$(DESTDIR)$(LIBDIR)/pkgconfig/cprof.pc"
	chmod 644 "$(DESTDIR)$(LIBDIR)/pkgconfig/cprof.pc"

uninstall-regions:
	rm -f "$(DESTDIR)$(INCLUDEDIR)/cprof.h"
	for file in libcprof.a libcprof.so $(LIBCPROF_SONAME) pkgconfig/cprof.pc; do \
	    rm -f "$(DESTDIR)$(LIBDIR)/$$file"; done
