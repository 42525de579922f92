# SPDX-License-Identifier: MIT
# The benchmark of whole-file verification.

$(BUILD)/bench/sign-log: $(BUILD)/bench/sign_log.o $(INTERNAL)
	$(LINK) $(QL_LIBS)
