# SPDX-License-Identifier: MIT
# Logs that anyone can verify.

TEST_SUITES += test-public-constant-time

.PHONY: test-public-constant-time

$(BUILD)/tests/public_constant_time: $(BUILD)/tests/public_constant_time.o $(LAYERS)
	$(LINK) $(QL_LIBS)

$(BUILD)/tests/public_constant_time.o: | test-packages

test-public-constant-time: $(BUILD)/tests/public_constant_time ## nor does BAFi's signer leak by time
	valgrind --quiet --error-exitcode=9 $<
	valgrind --quiet --error-exitcode=9 $< --leak 2>/dev/null; test $$? -eq 9

bench: $(BUILD)/bench/public-schemes

$(BUILD)/bench/public-schemes: $(BUILD)/bench/public_schemes.o $(LAYERS)
	$(LINK) $(QL_LIBS)
