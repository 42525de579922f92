# SPDX-License-Identifier: MIT
# libFuzzer targets under ASan and UBSan. Corpora and failing inputs stay in build/fuzz/.

FUZZ_TARGETS := $(basename $(notdir $(wildcard tests/fuzz/*.c)))
FUZZ_SECONDS ?= 600
FUZZ_BUILD := $(BUILD)/fuzz

TEST_SUITES += test-fuzz

.PHONY: fuzz fuzz-programs test-fuzz $(FUZZ_TARGETS:%=fuzz-%)

fuzz: $(FUZZ_TARGETS:%=fuzz-%) ## each fuzz target for FUZZ_SECONDS (600); fuzz-seal runs one

test-fuzz: ## each fuzz target for three seconds
	$(MAKE) fuzz FUZZ_SECONDS=3 FUZZ_FLAGS='-seed=1 -verbosity=0'

# Small chunks make small logs cross their borders.
fuzz-programs: | test-packages
	$(MAKE) BUILD=$(FUZZ_BUILD) CC=clang SANITIZE=fuzzer-no-link,address,undefined \
		CFLAGS='-O1 -g' CPPFLAGS=-DQL_CHUNK_BYTES=4096 \
		$(FUZZ_TARGETS:%=$(FUZZ_BUILD)/%.fuzzer)

# Instrumented, the AES back ends' unrolled loops take clang many minutes to compile.
ifneq ($(findstring fuzzer,$(SANITIZE)),)
$(BUILD)/common/core/backend_%.o: QL_CFLAGS += -mllvm -pragma-unroll-threshold=0 -Wno-pass-failed
endif

$(BUILD)/%.fuzzer: $(BUILD)/tests/fuzz/%.o $(LAYERS)
	$(LINK) -fsanitize=fuzzer $(QL_LIBS)

$(FUZZ_TARGETS:%=fuzz-%): fuzz-%: fuzz-programs
	tests/fuzz/seed $* $(FUZZ_BUILD)/corpus/$*
	$(FUZZ_BUILD)/$*.fuzzer -max_total_time=$(FUZZ_SECONDS) -timeout=30 -print_final_stats=1 \
		-artifact_prefix=$(FUZZ_BUILD)/$*- $(FUZZ_FLAGS) $(FUZZ_BUILD)/corpus/$*
