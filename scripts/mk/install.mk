# SPDX-License-Identifier: MIT
# Installing, and Debian packages.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
SBINDIR ?= $(PREFIX)/sbin
HELPERDIR ?= $(abspath $(BINDIR)/../libexec/quicklog)
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
DATADIR ?= $(PREFIX)/share
# auditd and GRUB read only /etc. A private PREFIX keeps everything below itself.
SYSCONFDIR ?= $(if $(filter /usr /usr/local,$(PREFIX)),,$(PREFIX))/etc
UNITDIR ?= $(PREFIX)/lib/systemd/system
ZSHDIR ?= $(DATADIR)/zsh/site-functions
DKMSDIR ?= /usr/src/quicklog-$(VERSION)

# Each entry is MODE:SOURCE:DESTINATION. Other files in scripts/mk/ add theirs.
AUDITOR_FILES += 755:$(BUILD)/quicklog:$(BINDIR)/quicklog \
	644:cli/completion/quicklog.bash:$(DATADIR)/bash-completion/completions/quicklog \
	644:cli/completion/_quicklog:$(ZSHDIR)/_quicklog \
	$(foreach page,$(wildcard docs/man/*.1),644:$(page):$(DATADIR)/man/man1/$(notdir $(page)))
HOST_FILES += 755:$(BUILD)/quicklog-plugin:$(SBINDIR)/quicklog-plugin \
	644:docs/man/quicklog-plugin.8:$(DATADIR)/man/man8/quicklog-plugin.8 \
	644:packaging/drop-ins/auditd.conf:$(UNITDIR)/auditd.service.d/quicklog.conf \
	644:packaging/drop-ins/journald.conf:$(PREFIX)/lib/systemd/journald.conf.d/quicklog.conf \
	644:packaging/rules/50-quicklog.rules:$(DATADIR)/quicklog/rules/50-quicklog.rules \
	$(foreach unit,$(wildcard packaging/systemd/*.service),644:$(unit):$(UNITDIR)/$(notdir $(unit)))
HOST_SETTINGS += 644:auditd-plugin/quicklog.conf:$(SYSCONFDIR)/audit/plugins.d/quicklog.conf \
	644:packaging/grub.cfg:$(SYSCONFDIR)/default/grub.d/quicklog.cfg
# initramfs-tools and dracut read only these places.
INITRAMFS_FILES = 644:packaging/initramfs/modules:/usr/share/initramfs-tools/modules.d/quicklog \
	644:packaging/initramfs/dracut.conf:/usr/lib/dracut/dracut.conf.d/50-quicklog.conf

field = $(word $(1),$(subst :, ,$(2)))
destination = '$(DESTDIR)$(call field,3,$(1))'
FILL_IN = sed -e 's|@BINDIR@|$(BINDIR)|g; s|@SBINDIR@|$(SBINDIR)|g; s|@SYSCONFDIR@|$(SYSCONFDIR)|g; s|@VERSION@|$(VERSION)|g' \
	-e 's|@HELPERDIR@|$(HELPERDIR)|g; s|@LIBDIR@|$(LIBDIR)|g; s|@INCLUDEDIR@|$(INCLUDEDIR)|g' \
	-e 's|^path = /usr/sbin/|path = $(SBINDIR)/|' -e '/^@SANDBOX@$$/{r packaging/systemd/sandbox' -e 'd;}'
# Programs are copied; text has its paths filled in.
install_one = $(if $(filter 755:%,$(1)),cat,$(FILL_IN)) $(call field,2,$(1)) | \
	install -D -m $(call field,1,$(1)) /dev/stdin $(call destination,$(1))
define newline


endef
install_each = $(foreach file,$(1),@echo install $(call destination,$(file)); \
	$(call install_one,$(file))$(newline))

.PHONY: install install-auditor install-host install-dkms uninstall deb test-install test-soak

install: install-auditor install-host ## install below PREFIX (/usr/local) and DESTDIR

install-auditor: $(BUILD)/quicklog ## install only the command, for an auditor's machine
	$(call install_each,$(AUDITOR_FILES))

# Settings that are already there may have been edited, and stay.
install-host: $(BUILD)/quicklog-plugin
	$(call install_each,$(HOST_FILES))
	$(call install_each,$(foreach file,$(HOST_SETTINGS),\
		$(if $(wildcard $(DESTDIR)$(call field,3,$(file))),,$(file))))

install-dkms: ## put the module's source where DKMS finds it
	install -d '$(DESTDIR)$(DKMSDIR)'
	scripts/export-module '$(DESTDIR)$(DKMSDIR)'
	$(FILL_IN) packaging/dkms.conf >'$(DESTDIR)$(DKMSDIR)/dkms.conf'
	$(call install_each,$(INITRAMFS_FILES))

uninstall: ## undo `make install`; logs, keys and /var/lib/quicklog stay
	rm -f $(foreach file,$(AUDITOR_FILES) $(HOST_FILES) $(HOST_SETTINGS),$(call destination,$(file)))

# From a copy, because dpkg-buildpackage cleans its tree and writes into the folder above.
deb: ## the Debian packages, in build/deb/
	@scripts/need-packages $(BUILD_PACKAGES) libarchive-dev libfuse3-dev libtss2-dev \
		build-essential debhelper dh-dkms fakeroot
	rm -rf $(BUILD)/deb/source $(BUILD)/deb/*quicklog[-_0]*
	mkdir -p $(BUILD)/deb/source
	tar -c --anchored --exclude=./.git --exclude=./build --exclude=./$(BUILD) . | \
		tar -x -C $(BUILD)/deb/source
	mv $(BUILD)/deb/source/packaging/debian $(BUILD)/deb/source
	cd $(BUILD)/deb/source && env -u MAKEFLAGS -u MAKELEVEL -u BUILD \
		DEB_BUILD_OPTIONS=noautodbgsym dpkg-buildpackage -b --no-sign
	rm -rf $(BUILD)/deb/source

test-install: all deb python-tools ## install the packages in a Debian guest, and verify its log
	@scripts/need-packages $$(sed 's/#.*//' tests/install/packages.txt)
	$(PYTEST) tests/install

test-soak: all deb python-tools ## years of accidents in a Debian guest, with audits in between
	@scripts/need-packages $$(sed 's/#.*//' tests/install/packages.txt)
	$(PYTEST) tests/soak --capture=no
