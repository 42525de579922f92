# SPDX-License-Identifier: MIT
# One file with no dependencies, for rescue media.

# Debian's libaudit-dev does not bring the archive that its own needs.
STATIC_PACKAGES := libcap-ng-dev

TEST_SUITES += test-static

.PHONY: static static-packages test-static

static: $(BUILD)/static/quicklog ## build/static/quicklog, which needs no library

static-packages:
	@scripts/need-packages $(STATIC_PACKAGES)

# The linker warns of name look-ups and dlopen in the libraries, which quicklog never reaches.
$(BUILD)/static/quicklog: $(call objects,cli) $(LAYERS) | static-packages
	@mkdir -p $(@D)
	$(LINK) -static-pie -s $(shell $(PKG_CONFIG) --static --libs $(LIBRARIES)) -lbz2

test-static: static python-tools ## the static build, alone in an empty root
	$(PYTEST) tests/static
