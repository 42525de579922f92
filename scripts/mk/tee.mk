# SPDX-License-Identifier: MIT
# Keys in OP-TEE: the helper, so that quicklog links no libteec, and the trusted application.
# Neither is part of `make`, since few hosts have a TEE and each board signs the application itself.

TEE_KIT = $(CACHE)/tee-kit
TEEC_LIBS ?= -lteec
# A real board's own kit and TA_SIGN_KEY go here.
TA_DEV_KIT_DIR ?= $(TEE_KIT)/usr/lib/optee-os-dev/vexpress-qemu_armv8a
TA_CROSS_COMPILE ?= aarch64-linux-gnu-
TEE_FILES = 755:$(BUILD)/quicklog-tee:$(HELPERDIR)/quicklog-tee

.PHONY: tee-kit tee-application install-tee uninstall-tee test-tee

tee-kit:
	@scripts/tee-kit >/dev/null

$(BUILD)/quicklog-tee: $(BUILD)/host/tee/helper.o $(COMMON)
	$(LINK) $(QL_LIBS) $(TEEC_LIBS)

install-tee: $(BUILD)/quicklog-tee ## install the helper for OP-TEE; needs libteec
	$(call install_each,$(TEE_FILES))

uninstall: uninstall-tee
uninstall-tee:
	rm -f $(foreach entry,$(TEE_FILES),$(call destination,$(entry)))

# The kit builds what a sub.mk in the present folder lists, and puts each object at its source's path.
tee-application: $(if $(filter file,$(origin TA_DEV_KIT_DIR)),tee-kit) ## the trusted application, in build/tee/
	@scripts/need-packages gcc-aarch64-linux-gnu python3-cryptography python3-pyelftools
	@mkdir -p $(BUILD)/tee/source
	@ln -sf $(CURDIR)/common $(CURDIR)/host $(CURDIR)/host/tee/ta/sub.mk $(BUILD)/tee/source
	env -u MAKEFLAGS -u CC -u CFLAGS -u CPPFLAGS -u LDFLAGS $(MAKE) -s -C $(BUILD)/tee/source \
		-f host/tee/ta/Makefile O=$(abspath $(BUILD))/tee TA_DEV_KIT_DIR=$(TA_DEV_KIT_DIR) \
		CROSS_COMPILE=$(TA_CROSS_COMPILE) PYTHON3=/usr/bin/python3

test-tee: all python-tools ## keys in OP-TEE, in an arm64 guest
	$(PYTEST) tests/tee

# The linters read both against the test bed's headers.
TEE_LINTED = $(foreach kind,o tidy,$(patsubst %.c,$(BUILD)/%.$(kind),$(wildcard $(1))))
ifdef WERROR
$(call TEE_LINTED,host/tee/*.c host/tee/ta/*.c tests/tee/*.c): | tee-kit
$(call TEE_LINTED,host/tee/*.c tests/tee/*.c): private QL_CPPFLAGS += -isystem $(TEE_KIT)/usr/include
$(call TEE_LINTED,host/tee/ta/*.c): private QL_CPPFLAGS += -isystem $(TA_DEV_KIT_DIR)/include -DARM64=1
endif
