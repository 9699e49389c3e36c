# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# make install and make uninstall, and the parts of them that the packages use.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
SRCDIR ?= $(PREFIX)/src
MANDIR ?= $(PREFIX)/share/man
COMPLETIONDIR ?= $(PREFIX)/share/bash-completion/completions
MODPROBEDIR ?= $(PREFIX)/lib/modprobe.d
UNITDIR ?= $(PREFIX)/lib/systemd/system

# Some of the library's headers are links to uapi headers.
UAPI_HEADERS := $(wildcard include/uapi/rnicpi/*.h)
HEADERS := $(UAPI_HEADERS) $(filter-out $(addprefix %/,$(notdir $(UAPI_HEADERS))), \
					$(wildcard userlib/include/rnicpi/*.h))

# Known only once the modules are built, so these are for use in recipes.
RELEASE = $(shell readlink $(B)/modules/last)
PRODUCT_MODULES = $(shell find $(B) -maxdepth 1 -name '*.ko' -lname '*/drivers/*')

ifeq ($(KDIR)$(filter install,$(MAKECMDGOALS)),install)
$(error no headers for the running kernel: install them, or give KDIR)
endif

# $(call fill_in,TEMPLATE,FILE)
fill_in = sed -e 's|@PREFIX@|$(PREFIX)|g; s|@BINDIR@|$(BINDIR)|g; s|@LIBDIR@|$(LIBDIR)|g' \
	-e 's|@INCLUDEDIR@|$(INCLUDEDIR)|g; s|@VERSION@|$(VERSION)|g' $1 | \
	install -D -m 644 /dev/stdin "$(DESTDIR)$2"

# $(call copy_tree,PATHS,DIR)
copy_tree = find $1 -type f -exec install -D -m 644 {} "$(DESTDIR)$2/{}" \;

.PHONY: install install-modules install-user install-dkms uninstall
install: install-modules install-user
ifeq ($(DESTDIR),)
	depmod $(RELEASE)
	ldconfig
endif

install-modules: modules
	install -D -m 644 -t "$(DESTDIR)/lib/modules/$(RELEASE)/updates/rnicpi" $(PRODUCT_MODULES)
	install -D -m 644 -t "$(DESTDIR)$(SRCDIR)/rnicpi/symbols/$(RELEASE)" \
		$(B)/modules/last/Module.symvers

install-user: user man
	install -D -m 644 -t "$(DESTDIR)$(LIBDIR)" $(B)/lib/$(SONAME) $(PRELOAD) $(SANITIZER) $(LIBSDP)
	install -t "$(DESTDIR)$(LIBDIR)" $(SANITIZE)
	ln -sf $(SONAME) "$(DESTDIR)$(LIBDIR)/librnicpi.so"
	install -D -m 644 -t "$(DESTDIR)$(INCLUDEDIR)/rnicpi" $(HEADERS)
	$(call fill_in,userlib/librnicpi/librnicpi.pc.in,$(LIBDIR)/pkgconfig/librnicpi.pc)
	install -D -t "$(DESTDIR)$(BINDIR)" $(B)/bin/rnicpi $(EXAMPLES)
	install -D -m 644 -t "$(DESTDIR)$(MANDIR)/man1" tools/rnicpi/rnicpi.1 userlib/examples/*.1
	install -D -m 644 -t "$(DESTDIR)$(MANDIR)/man3" $(B)/man/rnicpi_*
	install -D -m 644 tools/install/completion.bash "$(DESTDIR)$(COMPLETIONDIR)/rnicpi"
	install -D -m 644 tools/install/modprobe.conf "$(DESTDIR)$(MODPROBEDIR)/rnicpi.conf"
	$(call fill_in,tools/install/rnicpi-fabric.service.in,$(UNITDIR)/rnicpi-fabric.service)
	install -D -m 644 -t "$(DESTDIR)$(SRCDIR)/rnicpi" tools/build/provider.mk
	$(call copy_tree,include,$(SRCDIR)/rnicpi)

install-dkms:
	$(call copy_tree,Kbuild drivers include,$(SRCDIR)/rnicpi-$(VERSION))
	$(call fill_in,tools/install/dkms.conf.in,$(SRCDIR)/rnicpi-$(VERSION)/dkms.conf)
	install -t "$(DESTDIR)$(SRCDIR)/rnicpi-$(VERSION)" tools/install/keep-symbols

# The modules go from every kernel, as the library that they serve does.
uninstall:
	rm -f $(foreach file,rnicpi $(notdir $(EXAMPLES)), \
		"$(DESTDIR)$(BINDIR)/$(file)" "$(DESTDIR)$(MANDIR)/man1/$(file).1")
	rm -f "$(DESTDIR)$(MANDIR)"/man3/rnicpi_*.3 "$(DESTDIR)$(MANDIR)"/man3/rnicpi_*.3type
	rm -f $(foreach file,$(SONAME) librnicpi.so librnicpi-verbs.so librnicpi-sanitize.so \
		rnicpi-sanitize libsdp.so pkgconfig/librnicpi.pc,"$(DESTDIR)$(LIBDIR)/$(file)")
	rm -f "$(DESTDIR)$(COMPLETIONDIR)/rnicpi" "$(DESTDIR)$(MODPROBEDIR)/rnicpi.conf" \
		"$(DESTDIR)$(UNITDIR)/rnicpi-fabric.service"
	rm -rf "$(DESTDIR)$(INCLUDEDIR)/rnicpi" "$(DESTDIR)$(LIBDIR)/rnicpi" \
		"$(DESTDIR)$(SRCDIR)/rnicpi"
	for kernel in "$(DESTDIR)"/lib/modules/*; do \
		[ -d "$$kernel/updates/rnicpi" ] || continue; \
		rm -r "$$kernel/updates/rnicpi" $(if $(DESTDIR),,&& depmod "$${kernel##*/}") || exit; \
	done
ifeq ($(DESTDIR),)
	ldconfig
endif
