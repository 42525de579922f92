# SPDX-License-Identifier: MIT
# Auditing a fleet, and the slow tests of many hosts and daemons.

AUDITOR_FILES += 644:packaging/fleet/alerts.yml:$(DATADIR)/quicklog/prometheus/alerts.yml \
	$(foreach unit,$(wildcard packaging/fleet/quicklog-*),644:$(unit):$(UNITDIR)/$(notdir $(unit)))

.PHONY: test-fleet

# Any files or folders in tests/fleet.
FLEET_TESTS ?= tests/fleet

test-fleet: all $(BUILD)/bench/sign-log python-tools ## witnesses, collection, the TPM and 500 simulated hosts
	@scripts/need-packages $$(find tests/fleet -name packages.txt -exec sed 's/#.*//' {} +)
	$(PYTEST) $(FLEET_TESTS)
