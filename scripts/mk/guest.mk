# SPDX-License-Identifier: MIT
# The targets that boot a kernel in QEMU. Kernels are built once, in the cache.

TEST_SUITES += test-guest
# For the demo: patched, or stock for Debian's own image with the module.
KERNEL ?= patched

.PHONY: guest-packages guest-kernel demo test-guest test-kernel

guest-packages:
	@scripts/need-packages $(BUILD_PACKAGES) $$(sed 's/#.*//' tests/packages/guest.txt)

guest-kernel: ## build the guests' kernel and print its path
	@scripts/build-kernel

demo: guest-packages all ## boot a signing kernel, then verify its log and three forgeries
	@QUICKLOG_BUILD=$(abspath $(BUILD)) PYTHONPATH=scripts python3 -m qlguest.demo $(KERNEL)

test-guest: all guest-kernel python-tools ## the quick guest tests
	$(PYTEST) tests/guest -m 'not slow'

# --capture=no shows the progress of the kernel builds that the tests ask for.
test-kernel: all guest-kernel python-tools ## every guest test, on every kernel
	$(PYTEST) tests/guest --verbose --capture=no
