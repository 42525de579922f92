# SPDX-License-Identifier: MIT
# RPMs, the SELinux policy module, and the tests on other platforms than Debian 12's.

SELINUX_DEVEL ?= /usr/share/selinux/devel

.PHONY: selinux-packages install-selinux rpm test-platforms

selinux-packages:
	@test -d $(SELINUX_DEVEL) || scripts/need-packages selinux-policy-dev

# Each distribution's policy has its own macros, so the module is built against that.
$(BUILD)/selinux/quicklog.pp: $(wildcard packaging/selinux/*) | selinux-packages
	@mkdir -p $(@D)
	cp $^ $(@D)
	env -u MAKEFLAGS $(MAKE) -s -C $(@D) -f $(SELINUX_DEVEL)/Makefile quicklog.pp

install-selinux: $(BUILD)/selinux/quicklog.pp ## install the SELinux module, for `semodule -i`
	install -D -m 644 $< '$(DESTDIR)$(DATADIR)/selinux/packages/quicklog.pp'

# On Debian, rpm does not know what dpkg has installed.
rpm: ## the RPMs, in build/rpm/
	@scripts/need-packages $(BUILD_PACKAGES) libarchive-dev libfuse3-dev libtss2-dev rpm selinux-policy-dev
	rm -rf $(BUILD)/rpm
	mkdir -p $(BUILD)/rpm/work/SOURCES
	tar -c --anchored --exclude=./.git --exclude=./build --exclude=./$(BUILD) \
		--transform='s|^\.|quicklog-$(VERSION)|S' -f $(BUILD)/rpm/work/SOURCES/quicklog-$(VERSION).tar .
	env -u MAKEFLAGS -u MAKELEVEL -u BUILD rpmbuild --quiet -bb $(RPMBUILD_OPTIONS) \
		$(if $(wildcard /etc/debian_version),--nodeps) --define 'quicklog_version $(VERSION)' \
		--define '_topdir $(abspath $(BUILD))/rpm/work' packaging/quicklog.spec
	mv $(BUILD)/rpm/work/RPMS/*/*.rpm $(BUILD)/rpm
	rm -rf $(BUILD)/rpm/work

test-platforms: all deb rpm python-tools ## new kernels, arm64, SELinux, Secure Boot and `record`; needs root
	@scripts/need-packages $$(sed 's/#.*//' tests/platforms/packages.txt)
	$(PYTEST) tests/platforms --verbose
