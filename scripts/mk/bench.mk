# SPDX-License-Identifier: MIT

# Any of: micro files baseline many-files openat syscalls applications in-kernel fleet check file-logs tee mount public. Empty means all.
PARTS ?=
# For the part "baseline": the build folder of another version.
export BASELINE ?=

.PHONY: bench

$(BUILD)/bench/micro-bench: $(call objects,bench/micro) $(LAYERS)
	$(LINK) -lsodium

$(call objects,bench/micro): | test-packages

bench: all python-tools $(BUILD)/bench/micro-bench $(BUILD)/bench/sign-log ## the benchmarks: tables, JSON and plots
	@QUICKLOG_BUILD=$(abspath $(BUILD)) PYTHONPATH=scripts $(VENV)/bin/python bench/run.py $(PARTS)

$(BUILD)/bench/sign-log: $(BUILD)/bench/sign_log.o $(LAYERS)
	$(LINK) $(QL_LIBS)
