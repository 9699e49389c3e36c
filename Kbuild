# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
subdir-ccflags-y += -I$(src)/include -include $(src)/include/compat/compat.h
subdir-ccflags-y += -idirafter $(src)/include/compat
subdir-ccflags-y += $(shell sh $(src)/include/compat/probe $(srctree))
# GCC clears and copies small structs with "rep", which is slow to start, and far
# slower under emulation.
SHORT_STRINGS := unrolled_loop:256:noalign,libcall:-1:noalign
subdir-ccflags-y += $(call cc-option,-mmemset-strategy=$(SHORT_STRINGS) -mmemcpy-strategy=$(SHORT_STRINGS))

obj-m += drivers/rdma_core/
obj-m += drivers/hw/soft/
obj-m += drivers/hw/sim_hca/
obj-m += drivers/hw/sim_rnic/
ifdef CONFIG_PAGE_POOL
obj-m += drivers/ulp/ipoib/
endif
ifdef CONFIG_INET
obj-m += drivers/ulp/sdp/
endif
ifdef CONFIG_INFINIBAND
obj-m += drivers/ulp/bridge/
endif

ifeq ($(RNICPI_TESTS),y)
obj-m += samples/loopgram/
obj-m += $(patsubst $(src)/%/Kbuild,%/,$(wildcard $(src)/tools/testing/modules/Kbuild))
endif
