# SPDX-License-Identifier: MIT
# Settings for rsyslog and ssh. They name a site's machines, so they are installed as examples.

AUDITOR_FILES += 644:packaging/rsyslog/collector.conf:$(DATADIR)/quicklog/rsyslog/collector.conf \
	644:packaging/rsyslog/apparmor:$(DATADIR)/quicklog/rsyslog/apparmor \
	755:packaging/rsyslog/keep-seals:$(HELPERDIR)/keep-seals
HOST_FILES += 644:packaging/rsyslog/host.conf:$(DATADIR)/quicklog/rsyslog/host.conf \
	644:packaging/ssh/authorized_keys:$(DATADIR)/quicklog/ssh/authorized_keys
