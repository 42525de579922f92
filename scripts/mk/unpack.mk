# SPDX-License-Identifier: MIT
# The helper that reads tar and zip archives, so that quicklog itself links no libarchive.

.PHONY: unpack-packages

all install-auditor: $(BUILD)/quicklog-unpack
AUDITOR_FILES += 755:$(BUILD)/quicklog-unpack:$(HELPERDIR)/quicklog-unpack

unpack-packages: | build-packages
	@$(PKG_CONFIG) --exists libarchive || scripts/need-packages libarchive-dev

$(call objects,verifier/unpack): | unpack-packages

$(BUILD)/quicklog-unpack: $(call objects,verifier/unpack) $(BUILD)/verifier/input.a $(COMMON)
	$(LINK) $(QL_LIBS) $(shell $(PKG_CONFIG) --libs libarchive)
