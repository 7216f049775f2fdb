# Installing, and the two kinds of package. cprof finds the engine from its own place, so PREFIX is not built in.

ROOT = $(DESTDIR)$(PREFIX)
COMPLETIONS := bash:bash-completion/completions/cprof zsh:zsh/site-functions/_cprof \
    fish:fish/vendor_completions.d/cprof.fish
MAN_PAGES := $(notdir $(wildcard man/*.[0-9]))

install: all install-regions ## install under PREFIX, inside DESTDIR if that is set
	install -D $(BUILD)/cprof "$(ROOT)/bin/cprof"
	test -e "$(ROOT)/bin/cargo-profiler" || ln -sf cprof "$(ROOT)/bin/cargo-profiler"
	$(if $(ENGINE),install -D -t "$(ROOT)/libexec/cprof" $(ENGINE) && chmod 644 "$(ROOT)/libexec/cprof/valgrind-version")
	CC='$(CC)' sh src/package/copyright.sh "$(ROOT)/share/doc/cprof" $(VALGRIND_VERSION)
	install -D -m 644 -t "$(ROOT)/share/doc/cprof/examples" fixtures/visits.c
	set -e; for page in $(MAN_PAGES); do install -D -m 644 man/$$page "$(ROOT)/share/man/man$${page##*.}/$$page"; done
	set -e; for pair in $(COMPLETIONS); do \
	    $(BUILD)/cprof completions $${pair%:*} | install -D -m 644 /dev/stdin "$(ROOT)/share/$${pair#*:}"; done

uninstall: uninstall-regions ## remove what `install` put there
	test "$$(readlink "$(ROOT)/bin/cargo-profiler")" != cprof || rm "$(ROOT)/bin/cargo-profiler"
	rm -rf "$(ROOT)/bin/cprof" "$(ROOT)/libexec/cprof" "$(ROOT)/share/doc/cprof"
	for page in $(MAN_PAGES); do rm -f "$(ROOT)/share/man/man$${page##*.}/$$page"; done
	for pair in $(COMPLETIONS); do rm -f "$(ROOT)/share/$${pair#*:}"; done

dist: ## make a source tarball in the build folder
	@mkdir -p $(BUILD)
	tar -czf $(BUILD)/cprof-$(VERSION).tar.gz --sort=name --owner=0 --group=0 --numeric-owner --exclude=__pycache__ \
	    --transform='s|^|cprof-$(VERSION)/|S' Makefile *.md src tests fixtures man .ci .clang-format .clang-tidy

deb: all ## make a Debian package in the build folder
	rm -rf $(BUILD)/deb
	umask 022 && $(MAKE) install PREFIX=/usr LIBDIR=/usr/lib/$$(dpkg-architecture -qDEB_HOST_MULTIARCH) \
	    DESTDIR=$(abspath $(BUILD))/deb/debian/cprof
	CC='$(CC)' sh src/package/deb.sh $(BUILD) $(VERSION)
