# SPDX-License-Identifier: MIT
"""The packages among systemd, journald and auditd. The tests share a guest, in this order."""

import re

import pytest
from fleet.witness.daemons import SEAL
from install.debs import built, repack
from install.deployment import LOG, PACKAGES, Deployment
from qlguest.audited_host import EXPORTED_SEAL, PLUGIN_SETTINGS

EXPORTERS = "pgrep -ax quicklog-plugin | cut -d' ' -f2-"
ITS_SCRIPTS = r"(?s)# Automatically added[^#]*(#(?! End)[^#]*)*# End automatically added section"


def as_in_the_first_release(tree):
    """It had no service, and auditd ran the plugin."""
    for unit in tree.rglob("quicklog-export.service"):
        unit.unlink()
        settings = tree / PLUGIN_SETTINGS[1:]
        settings.write_text(settings.read_text().replace("\nactive = no", "\nactive = yes"))
        for script in (tree / "DEBIAN").glob("p*"):
            text = re.sub(
                ITS_SCRIPTS,
                lambda part: "" if "quicklog-export" in part[0] else part[0],
                script.read_text(),
            )
            script.write_text(text)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    older = [repack(deb, folder / "old", "~", as_in_the_first_release) for deb in built(*PACKAGES)]
    with Deployment(folder) as site:
        site.start(older)
        yield site
    site.host.disk.unlink()


def assert_intact(site):
    done = site.collect()
    assert done.returncode == 0, done.stderr
    audit = site.audit()
    assert audit.status == 0, audit.findings


def assert_each_seal_was_exported(site):
    host = site.host
    last = host.shell("quicklog seal").split()[-1]
    logged = set(SEAL.findall(host.read(LOG).split(last.encode())[0] + last.encode()))
    host.wait_for(f"grep -q {last} {EXPORTED_SEAL}")
    assert logged <= set(SEAL.findall(host.run("cat /var/log/quicklog/*").output))


def test_an_upgrade_switches_from_the_plugin_to_the_service(site):
    host, stream = site.host, site.position()[0]
    assert host.shell(EXPORTERS) == "/usr/sbin/quicklog-plugin\n"
    auditd = host.shell("pidof auditd")
    site.install(built(*PACKAGES))
    host.wait_for(f'[ "$({EXPORTERS})" = "/usr/sbin/quicklog-plugin --follow" ]')
    assert (host.shell("pidof auditd"), site.position()[0]) == (auditd, stream)
    assert host.problems() == {"disk-full-action"}  # Debian's default
    assert_each_seal_was_exported(site)
    assert_intact(site)


def test_each_of_the_shipped_rules_loads(site):
    shipped = site.host.shell("grep -c ^- /usr/share/quicklog/rules/50-quicklog.rules")
    assert site.host.shell("auditctl -l | wc -l") == shipped


def test_journald_leaves_auditing_on(site):
    site.host.shell("systemctl restart systemd-journald")
    assert "enabled 1\n" in site.host.shell("auditctl -s")


@pytest.mark.parametrize("auditd_waits", [False, True], ids=["default", "network-first"])
def test_the_stream_opens_early_and_closes_in_the_log(site, auditd_waits):
    host, stream = site.host, site.position()[0]
    if auditd_waits:
        # As the comment in auditd.service tells users of remote logging. systemd's own unit for
        # utmp then makes a cycle, with or without QuickLog.
        host.shell(
            "sed -e '/^After=/d; /^Before=/d; s/^##After=/After=/; s/^##Before=/Before=/'"
            " /lib/systemd/system/auditd.service >/etc/systemd/system/auditd.service\n"
            "systemctl mask systemd-update-utmp"
        )
        host.restart()
        stream += 1
        assert "network-online.target" in host.shell("systemctl show -P After auditd")
    host.restart()
    assert "ordering cycle" not in host.shell("journalctl -t systemd") + host.console()
    host.shell("systemctl is-active --quiet auditd && systemctl is-active --quiet quicklog")
    when = "systemctl show -P ActiveEnterTimestampMonotonic"
    assert 0 < int(host.shell(f"{when} quicklog")) <= int(host.shell(f"{when} sysinit.target"))
    assert site.position()[0] == stream + 1
    assert_each_seal_was_exported(site)
    assert_intact(site)


def test_a_removal_leaves_auditd_no_settings_for_a_plugin_that_is_gone(site):
    host = site.host
    host.shell(f"echo '# edited' >>{PLUGIN_SETTINGS}; dpkg --remove quicklog-host")
    assert host.shell(f"ls {PLUGIN_SETTINGS}*; {EXPORTERS}") == f"{PLUGIN_SETTINGS}.removed\n"
    assert "why=close" in host.shell(f"grep op=quicklog-seal {LOG} | tail -n 1")
    host.shell(f"dpkg -i debs/quicklog-host*; grep edited {PLUGIN_SETTINGS}")
    host.shell(f"dpkg --purge quicklog-host; ! ls {PLUGIN_SETTINGS}*")
