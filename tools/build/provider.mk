# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# For the Makefile of a module that is built against an installed rnicpi. It sets
# RNICPI to this file's directory and RELEASE to the kernel's, and its Kbuild
# adds RNICPI_CFLAGS to ccflags-y.

# Kbuild expands the last part, since only it knows the kernel's tree.
export RNICPI_CFLAGS := -I$(RNICPI)/include -include $(RNICPI)/include/compat/compat.h \
			-idirafter $(RNICPI)/include/compat \
			$$(shell sh $(RNICPI)/include/compat/probe $$(srctree))
# From "make install", or from DKMS.
export KBUILD_EXTRA_SYMBOLS := $(firstword $(wildcard $(RNICPI)/symbols/$(RELEASE)/Module.symvers \
	/var/lib/dkms/rnicpi/kernel-$(RELEASE)-*/module/Module.symvers))
