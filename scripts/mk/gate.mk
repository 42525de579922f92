# SPDX-License-Identifier: MIT
# What shows that the gate alone can be trusted with exit 0.

TEST_SUITES += test-gate
GATE := $(BUILD)/tests/gate
GATE_SOURCE := verifier/judge/gate.c
GATE_TESTS := $(GATE)/support.o $(GATE)/rules.o $(GATE)/model.o
GATE_LIBS := -lcmocka -Wl,--wrap=reallocarray
GATE_ALONE := $(BUILD)/gate-alone

.PHONY: test-gate test-gate-model test-gate-conditions test-gate-alone

test-gate: test-gate-model test-gate-conditions test-gate-alone ## the gate: over a small model, without each condition, and without the diagnosis

$(GATE_TESTS): | test-packages

$(GATE)/test_gate: $(GATE_TESTS) $(BUILD)/$(GATE_SOURCE:.c=.o)
	$(LINK) $(GATE_LIBS)

test-gate-model: $(GATE)/test_gate
	$<

$(GATE)/switched.c: $(GATE_SOURCE) tests/gate/mutate.py | test-packages
	@mkdir -p $(@D)
	python3 tests/gate/mutate.py write $< >$@

# The sanitizer fails a null array that only the C standard forbids.
$(GATE)/test_switched: $(GATE)/switched.c $(GATE_TESTS)
	$(LINK) $(QL_CPPFLAGS) -O2 -fsanitize=nonnull-attribute -fno-sanitize-recover=all $< $(GATE_LIBS)

test-gate-conditions: $(GATE)/test_switched
	python3 tests/gate/mutate.py run $(GATE_SOURCE) $<

$(GATE_ALONE)/quicklog: $(GATE)/no_diagnosis.o $(call objects,cli) $(LAYERS)
	@mkdir -p $(@D)
	$(LINK) $(QL_LIBS) -Wl,--wrap=ql_grounds_object

# The command looks for its helpers beside itself.
test-gate-alone: all $(GATE_ALONE)/quicklog python-tools
	ln -sf ../quicklog-mount ../quicklog-unpack $(GATE_ALONE)/
	$(call pytest_with,$(GATE_ALONE)) -m mutants tests/gate/test_alone.py tests/cli/test_mutants.py
