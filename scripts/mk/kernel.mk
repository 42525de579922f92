# SPDX-License-Identifier: MIT

LINUX ?= 6.12

.PHONY: patch
patch: ## all of the kernel side as one patch, for LINUX=6.1, 6.12, 6.18 or 7.3
	@mkdir -p $(BUILD)
	scripts/make-patch $(LINUX) >$(BUILD)/quicklog-linux-$(LINUX).patch
