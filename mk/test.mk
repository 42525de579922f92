# SPDX-License-Identifier: MIT
# The test suites that run on the build machine. mk/guest.mk has those that boot a kernel.

VENV := $(CACHE)/venv
PYTHON_TOOLS := $(VENV)/requirements.txt
PYTEST = QUICKLOG_BUILD=$(abspath $(BUILD)) $(VENV)/bin/pytest -ra
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/test_*.c))
UNIT_SUPPORT := $(patsubst %.c,$(BUILD)/%.o,$(filter-out tests/unit/test_%,$(wildcard tests/unit/*.c)))
SANITIZED = $(MAKE) BUILD=$(BUILD)/sanitized SANITIZE=address,undefined WERROR=1 CFLAGS='-O1 -g'

.PHONY: test-packages test-unit test-cli test-sanitized

test-packages:
	@scripts/need-packages $(BUILD_PACKAGES) $$(sed 's/#.*//' tests/packages/*.txt)

# Compared by content: a fresh clone's file is always the newer one.
.PHONY: $(PYTHON_TOOLS)
$(PYTHON_TOOLS): | test-packages
	@cmp -s tests/requirements.txt $@ || { python3 -m venv --clear $(VENV) && \
		$(VENV)/bin/pip install --quiet -r tests/requirements.txt && cp tests/requirements.txt $@; }

$(BUILD)/tests/unit/test_%: $(BUILD)/tests/unit/test_%.o $(UNIT_SUPPORT) $(INTERNAL)
	$(LINK) $(QL_LIBS) -lcmocka

$(UNIT_TESTS:=.o) $(UNIT_SUPPORT): | test-packages

test-unit: $(UNIT_TESTS) ## the CMocka tests
	@set -e; for test in $(UNIT_TESTS); do echo "$$test"; $$test; done

test-cli: all $(PYTHON_TOOLS) ## the command-line tests
	$(PYTEST) tests/cli

test-sanitized: ## the CMocka tests under ASan and UBSan
	$(SANITIZED) test-unit
