# SPDX-License-Identifier: MIT
# The helper that talks to the TPM, so that quicklog links none of tpm2-tss.

TPM_LIBRARIES := tss2-esys tss2-rc tss2-tcti-device tss2-tcti-swtpm

.PHONY: tpm-packages

all install-host: $(BUILD)/quicklog-tpm
HOST_FILES += 755:$(BUILD)/quicklog-tpm:$(HELPERDIR)/quicklog-tpm

tpm-packages: | build-packages
	@$(PKG_CONFIG) --exists $(TPM_LIBRARIES) || scripts/need-packages libtss2-dev

$(call objects,host/tpm): | tpm-packages

$(BUILD)/quicklog-tpm: $(call objects,host/tpm) $(HOST) $(COMMON)
	$(LINK) $(shell $(PKG_CONFIG) --libs libcrypto $(TPM_LIBRARIES))
