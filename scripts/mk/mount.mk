# SPDX-License-Identifier: MIT
# The helper that serves `quicklog mount`, so that quicklog links none of libfuse3.

MOUNT_LIBS = $(shell $(PKG_CONFIG) --libs libcrypto fuse3)

.PHONY: mount-packages install-mount uninstall-mount

MOUNT_FILES = 755:$(BUILD)/quicklog-mount:$(HELPERDIR)/quicklog-mount

all: $(BUILD)/quicklog-mount
install: install-mount
uninstall: uninstall-mount

install-mount: $(BUILD)/quicklog-mount
	$(call install_each,$(MOUNT_FILES))

uninstall-mount:
	rm -f $(foreach entry,$(MOUNT_FILES),$(call destination,$(entry)))

mount-packages: | build-packages
	@$(PKG_CONFIG) --exists fuse3 || scripts/need-packages libfuse3-dev

$(call objects,host/mount bench/passthrough): | mount-packages

$(BUILD)/quicklog-mount: $(call objects,host/mount) $(HOST) $(COMMON)
	$(LINK) $(MOUNT_LIBS)

bench: $(BUILD)/bench/passthrough-fs

$(BUILD)/bench/passthrough-fs: $(call objects,bench/passthrough) $(BUILD)/host/mount/session.o \
		$(HOST) $(COMMON)
	$(LINK) $(MOUNT_LIBS)

.PHONY: test-mount
test-mount: all python-tools ## the mount under kills and power cuts; needs root
	$(PYTEST) tests/mount
