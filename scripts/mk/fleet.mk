# SPDX-License-Identifier: MIT
# Auditing a fleet, and the slow tests of many hosts and daemons.

AUDITOR_FILES += 644:packaging/fleet/alerts.yml:$(DATADIR)/quicklog/prometheus/alerts.yml \
	$(foreach unit,$(wildcard packaging/fleet/quicklog-*),644:$(unit):$(UNITDIR)/$(notdir $(unit)))

$(BUILD)/tests/quicklog-no-findings: $(BUILD)/tests/cli/audit/no_findings.o $(call objects,cli) $(LAYERS)
	$(LINK) $(QL_LIBS) -Wl,--wrap=ql_grounds_object,--wrap=ql_ledger_finding,--wrap=ql_ledger_problem

test-cli: $(BUILD)/tests/quicklog-no-findings

.PHONY: test-fleet

# Any files or folders in tests/fleet.
FLEET_TESTS ?= tests/fleet

test-fleet: all $(BUILD)/bench/sign-log python-tools ## witnesses, collection, the TPM and 500 simulated hosts
	@scripts/need-packages $$(find tests/fleet -name packages.txt -exec sed 's/#.*//' {} +)
	$(PYTEST) $(FLEET_TESTS)
