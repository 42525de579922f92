# SPDX-License-Identifier: MIT

# Also works in an export that has no .git.
project_files = $(shell find . \( -name .git -o -name build -o -name cases \) -prune -o \
	-type f \( $(1) \) -printf '%P\n' | sort)
C_FILES = $(call project_files,-name '*.[ch]')
KERNEL_FILES := kernel/% tests/guest/module/% bench/module/%
USER_C_FILES = $(filter %.c,$(filter-out $(KERNEL_FILES),$(C_FILES)))
scripts_for = $(shell grep -lE '^\#! ?/(usr/)?bin/(env )?($(1))\b' $(call project_files,! -name '*.*'))
SHELL_FILES = $(call scripts_for,sh|bash) $(call project_files,-name '*.sh' -o -name '*.bash')
PYTHON_SCRIPTS = $(call scripts_for,python3)
PYTHON_SOURCE = $(filter-out tests/%,$(call project_files,-name '*.py') $(PYTHON_SCRIPTS))

LINTS := lint-layers lint-format lint-compiler lint-tidy lint-shell lint-python lint-kernel
.PHONY: lint $(LINTS)

lint: $(LINTS) ## all the linters and type checkers
$(LINTS): | test-packages

lint-layers:
	scripts/check-layers

lint-format:
	@echo clang-format && clang-format --dry-run --Werror $(C_FILES)

lint-compiler:
	@echo $@ && $(MAKE) --silent BUILD=$(BUILD)/lint WERROR=1 $(USER_C_FILES:%.c=$(BUILD)/lint/%.o)

lint-tidy: lint-compiler
	@echo $@ && $(MAKE) --silent BUILD=$(BUILD)/lint WERROR=1 $(USER_C_FILES:%.c=$(BUILD)/lint/%.tidy)

# The object stands for the source and all of its headers.
$(BUILD)/%.tidy: $(BUILD)/%.o .clang-tidy
	@scripts/tidy $*.c $(QL_CPPFLAGS) -std=c11
	@touch $@

lint-shell:
	shellcheck $(SHELL_FILES)

lint-python: python-tools
	$(VENV)/bin/ruff check --quiet . $(PYTHON_SCRIPTS)
	$(VENV)/bin/ruff format --quiet --check . $(PYTHON_SCRIPTS)
	MYPYPATH=scripts $(VENV)/bin/mypy --scripts-are-modules --cache-dir=$(CACHE)/mypy $(PYTHON_SOURCE)

lint-kernel:
	scripts/lint-kernel $(filter $(KERNEL_FILES),$(C_FILES))
