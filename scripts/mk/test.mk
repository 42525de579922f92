# SPDX-License-Identifier: MIT
# The test suites that run on the build machine. scripts/mk/guest.mk has those that boot a kernel.

VENV := $(CACHE)/venv
PYTHON_TOOLS := $(VENV)/requirements.txt
pytest_with = QUICKLOG_BUILD=$(abspath $(1)) $(VENV)/bin/pytest -ra
PYTEST = $(call pytest_with,$(BUILD))
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/test_*.c))
UNIT_SUPPORT := $(patsubst %.c,$(BUILD)/%.o,$(filter-out tests/unit/test_%,$(wildcard tests/unit/*.c)))
SANITIZED = $(MAKE) BUILD=$(BUILD)/sanitized SANITIZE=address,undefined WERROR=1 CFLAGS='-O1 -g'

.PHONY: test-packages test-unit test-cli test-sanitized test-constant-time test-clang test

test-packages:
	@scripts/need-packages $(BUILD_PACKAGES) $$(sed 's/#.*//' tests/packages/*.txt)

# Compared by content: a fresh clone's file is always the newer one.
.PHONY: python-tools $(PYTHON_TOOLS)
python-tools: $(PYTHON_TOOLS)
$(PYTHON_TOOLS): | test-packages
	@cmp -s tests/requirements.txt $@ || { python3 -m venv --clear $(VENV) && \
		$(VENV)/bin/pip install --quiet -r tests/requirements.txt && cp tests/requirements.txt $@; }

$(BUILD)/tests/unit/test_%: $(BUILD)/tests/unit/test_%.o $(UNIT_SUPPORT) $(LAYERS)
	$(LINK) $(QL_LIBS) -lcmocka

$(UNIT_TESTS:=.o) $(UNIT_SUPPORT): | test-packages

test-unit: $(UNIT_TESTS) ## the CMocka tests
	@set -e; for test in $(UNIT_TESTS); do echo "$$test"; $$test; done

test-cli: all python-tools ## the command-line tests
	$(PYTEST) tests/cli

test-sanitized: ## the CMocka tests under ASan and UBSan
	$(SANITIZED) test-unit

$(BUILD)/tests/constant_time: $(BUILD)/tests/constant_time.o $(LAYERS)
	$(LINK)

$(BUILD)/tests/constant_time.o: | test-packages

# The second run leaks on purpose, to show that the check can fail.
test-constant-time: $(BUILD)/tests/constant_time ## no branch or address depends on a secret
	valgrind --quiet --error-exitcode=9 $<
	valgrind --quiet --error-exitcode=9 $< --leak 2>/dev/null; test $$? -eq 9

# Kernels are built with clang too, and it is the compiler that decides where a key is left.
test-clang: | test-packages ## the core's signer as clang builds it: no spent key stays on the stack
	@mkdir -p $(BUILD)/tests
	clang $(QL_CPPFLAGS) -std=c11 -O2 -Werror -Wl,-z,now -o $(BUILD)/tests/clang-signer \
		tests/unit/test_core_signer.c tests/unit/core_support.c common/core/*.c common/base/cpu.c \
		-lcmocka -lcrypto
	$(BUILD)/tests/clang-signer

# Other files in scripts/mk/ add theirs. They run side by side, and the longest starts first.
TEST_SUITES := test-cli $(TEST_SUITES) lint test-unit test-sanitized test-constant-time test-clang

test: ## the linters, and the unit, command-line and quick guest tests
	$(MAKE) python-tools
	$(MAKE) -j$$(nproc) all
	scripts/build-kernel
	$(MAKE) -j$$(nproc) --output-sync=target --no-print-directory $(TEST_SUITES)
