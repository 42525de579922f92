# SPDX-License-Identifier: MIT
"""The events of an ordinary year on a host, and a diary of those that may cost records.

Nothing here is an attack. So an audit may find only what the diary explains, at the place where it
happened and by its true cause, and it must find each loss that is certain.
"""

import dataclasses
import itertools
import time

from install.debs import built, repack
from install.deployment import AS_USER, LOG, PACKAGES

# How often each happens in a year. Most need no boot, which is what an emulated guest pays for.
EVENTS = {
    "work": 77,
    "odd_bytes": 90,
    "step_clock": 16,
    "collector_outage": 7,
    "rotate": 12,
    "reload_rules": 8,
    "reload_auditd": 6,
    "restart_auditd": 4,
    "restart_journald": 5,
    "restart_rsyslog": 5,
    "restart_exporter": 4,
    "fill_disk": 4,
    "upgrade": 1,
    "reboot": 1,
    "power_cut": 2,
    "audit": 8,
}
KEPT_ROTATIONS = 4  # under Debian's num_logs. The manual says to collect before more have passed
SITE_RULES = """-w /home/guest -p wa -k home
-a always,exit -F arch=b64 -S connect -F auid=1337 -k connect
"""
ODD_PIECES = [
    *(b"\n", b"\r\n", b"\x1d", b"'", b'"', b" ", b"\\", b"\x1b[2J", b"\xff\xfe", b"\xe2\x80\xae"),
    b"\ntype=DAEMON_RESUME msg=audit(1.000:1): ",
    b"\ntype=KERNEL_OTHER msg=audit(1.000:1): op=quicklog-seal v=1 ",
    b" msg='op=quicklog-discarded cause=suspended stream=0 first=0 last=999 ",
    b" qtag=0.1.0000000000000000",
    b"node=web02 ",
]
# Its input becomes a file's name, a socket's address, its own name and a program's arguments.
ODD_USER = """perl -e '
    local $/; $odd = <STDIN>; chdir "/home/guest"; $0 = $odd;
    ($name = substr $odd, 0, 200) =~ tr,/,_,; open FILE, ">", "odd$name"; unlink "odd$name";
    socket SOCKET, 1, 1, 0; connect SOCKET, pack "S a*", 1, substr "odd$name", 0, 107;
    exec "/bin/true", $odd, $odd x (length($odd) % 4 ? 1 : 100)'"""


@dataclasses.dataclass
class Accident:
    what: str
    causes: set[tuple[str, str]]  # a finding's kind, and the explanation that is true
    first: tuple[int, int]  # stream and segment
    last: tuple[int, int]
    is_certain: bool
    was_found: bool = False

    def explains(self, finding, ids):
        seal = finding.get("seal") or {}
        named = {(finding["kind"], ids.get(text)) for text in finding.get("explanations", [])}
        place = (seal.get("stream", -1), seal.get("segment", -1))
        return bool(named & self.causes) and self.first <= place <= self.last


class Year:
    def __init__(self, site, rng):
        self.site, self.host, self.rng = site, site.host, rng
        self.diary = []
        self.unexplained = []  # kept for the year's end, so that one long run shows them all
        self.whole = None  # the report on the whole archive, at the last audit
        self.rotations = 0
        self.outage = 0  # events until the collector is back
        self.versions = itertools.count(1)
        self.host.write("/etc/audit/rules.d/60-site.rules", SITE_RULES)
        self.host.shell("augenrules --load; sync")

    def events(self):
        deck = [name for name, count in EVENTS.items() for _ in range(count)]
        self.rng.shuffle(deck)
        return deck

    def play(self, event):
        getattr(self, event)()
        self.outage -= 1
        if self.outage == 0:
            self.site.collector.start()

    def _note(self, what, causes, first, is_certain):
        # A finding stands at the seal that ends the damage, which is the next if that one is lost.
        stream, segment = self.site.position()
        self.diary.append(Accident(what, causes, first, (stream, segment + 1), is_certain))

    def _files(self, count):
        return f"sh -c 'for i in $(seq {count}); do : >/home/guest/file$i; done'"

    def work(self):
        self.site.as_user(self._files(self.rng.choice([1, 2, 3, 5, 10, 40])))

    def odd_bytes(self):
        pieces = self.rng.choices(ODD_PIECES, k=3)
        pieces.append(self.rng.randbytes(self.rng.randrange(40)).replace(b"\0", b""))
        self.rng.shuffle(pieces)
        self.site.as_user(ODD_USER, b"".join(pieces))

    def step_clock(self):
        """Before the collector's certificate begins or after it ends, rsyslog refuses it."""
        offset = self.rng.choice([0, 0, 0, 1, 3600, 86400, -3600, 400 * 86400])
        self.host.shell(f"date -s @{int(time.time()) + offset}")

    def collector_outage(self):
        self.site.collector.stop(kill=self.rng.random() < 0.5)
        self.outage = self.rng.randint(3, 15)

    def rotate(self):
        if self.rotations == KEPT_ROTATIONS - 1:
            self.audit()
        self.rotations += 1
        inode = self.host.shell(f"stat -c %i {LOG}; pkill -USR1 -x auditd").strip()
        self.host.wait_for(f"[ $(stat -c %i {LOG}.1) = {inode} ] && [ -e {LOG} ]")

    def reload_rules(self):
        self.host.shell("auditctl -R /etc/audit/audit.rules")

    def reload_auditd(self):
        self.host.shell("pkill -HUP -x auditd")

    def restart_auditd(self):
        """The module cannot keep a stopping auditd from losing a record, but counts that."""
        first = self.site.position()
        self.host.shell("systemctl reset-failed auditd; systemctl restart auditd")
        self._note("restart of auditd", {("lost", "delivery-fault")}, first, False)

    def _restart(self, unit):
        self.host.shell(f"systemctl reset-failed {unit}; systemctl restart {unit}")

    def restart_journald(self):
        self._restart("systemd-journald")
        assert "enabled 1\n" in self.host.shell("auditctl -s")

    def restart_rsyslog(self):
        self._restart("rsyslog")

    def restart_exporter(self):
        self._restart("quicklog-export")

    def fill_disk(self):
        host, first = self.host, self.site.position()
        # What stays free is under admin_space_left, or nothing at all.
        spared = self.rng.choice([0, 20])
        host.run(
            f"fallocate -l {spared + 1}M /spared; fallocate -l 4G /filler || true\n"
            f"{'rm /spared' if spared else 'cat /dev/zero >/filler2 || true'}"
        )
        self.site.as_user(self._files(1).replace(": >/home/guest/file$i", "/bin/true"))
        for _ in range(20):
            host.run(f"{AS_USER} sh -c 'for i in 1 2 3 4 5; do /bin/true; done'")
            if "auditd-suspended" in host.problems():
                break
        host.shell("rm -f /spared /filler /filler2")
        self.work()
        assert host.run("quicklog status", check=False).status == 1

        cure = self.rng.choice(["signal"] * 4 + ["restart"] * 3 + ["reboot"])
        if cure == "reboot":
            host.restart()
            self._note("full disk and reboot", {("unclosed", "crash")}, (first[0], 0), True)
            return
        causes = {("lost", "auditd-discarded")}
        if cure == "signal":
            host.shell("pkill -USR2 -x auditd")
        else:
            self._restart("auditd")
            causes.add(("lost", "delivery-fault"))
        host.wait_for("quicklog status")
        self._note(f"full disk and {cure}", causes, first, True)

    def upgrade(self):
        suffix = f"+{next(self.versions)}"
        folder = self.site.folder / suffix
        self.site.install([repack(deb, folder, suffix) for deb in built(*PACKAGES)])

    def reboot(self):
        self.host.restart()

    def power_cut(self):
        first = self.site.position()
        self.host.spawn(f"{AS_USER} {self._files(300)}")
        time.sleep(self.rng.uniform(0, 2))
        self.host.power_cut()
        self.host.boot()
        causes = {("unclosed", "crash"), ("missing-stream", "failed-boot")}
        self._note("power cut", causes, (first[0], 0), True)

    def audit(self, *options):
        """Accepts each finding, as an operator would, so that the next audit shows what is new."""
        done = self.site.collect()
        assert done.returncode == 0, done.stderr
        self.rotations = 0
        audit = self.site.audit(*options)
        # One check of everything must agree. Unlike the audit, it gives each explanation an id.
        nonce = (self.site.archive / "collected").read_text().split()[1]
        self.whole = self.host.auditor.verify(self.site.archive, "--nonce", nonce)
        assert self.whole.verdict in ("intact", "incomplete"), (self.whole.findings, self.diary)
        ids = {e["text"]: e["id"] for each in self.whole.findings for e in each["explanations"]}
        for finding in audit.findings:
            accidents = [each for each in self.diary if each.explains(finding, ids)]
            if finding["class"] != "incomplete" or not accidents:
                self.unexplained.append(finding)
            for accident in accidents:
                accident.was_found = True
            self.site.accept(finding, accidents[0].what if accidents else "unexplained")
        assert audit.status == (3 if audit.findings else 0)
        return audit
