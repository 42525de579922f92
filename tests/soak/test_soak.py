# SPDX-License-Identifier: MIT
"""A year of accidents accuses nobody, loses no seal, and hides no edit at its end.

QUICKLOG_SOAK_SEEDS='6 7' picks other years. A seed fixes the events, but not how they race.
"""

import os
import random
import time

import pytest
from fleet.witness.daemons import SEAL
from install.deployment import LOG, Deployment
from soak.year import Year

SEEDS = os.environ.get("QUICKLOG_SOAK_SEEDS", "1 2 3 4 5").split()
PATIENCE = 900  # seconds for an emulated rsyslog to send what it has queued


def assert_each_seal_reaches_the_witness(site):
    archived = {
        seal for piece in site.archive.glob("audit*") for seal in SEAL.findall(piece.read_bytes())
    }
    if not site.collector.process:
        site.collector.start()
    site.host.shell(f"date -s @{int(time.time())}; systemctl restart rsyslog")
    deadline = time.monotonic() + PATIENCE
    while lacking := archived - site.collector.seals():
        assert time.monotonic() < deadline, lacking
        time.sleep(1)
    return len(archived)


def assert_an_edit_is_found(site):
    # A fault excuses the segment after its own too.
    site.host.shell("quicklog seal; quicklog seal")
    site.as_user("true the-last-word")
    site.host.wait_for(f"grep -q the-last-word {LOG}")
    site.host.shell(
        f"at=$(grep -abo the-last-word {LOG} | head -n 1 | cut -d: -f1)\n"
        f"printf T | dd of={LOG} bs=1 seek=$at conv=notrunc"
    )
    site.collect()
    audit = site.audit()
    assert (audit.status, audit.kinds) == (1, {"altered"}), audit.findings


@pytest.mark.parametrize("seed", SEEDS)
def test_an_ordinary_year(seed, tmp_path):
    with Deployment(tmp_path) as site, (tmp_path / "events").open("w", buffering=1) as events:
        site.start()
        year = Year(site, random.Random(seed))
        deck = year.events()
        for event in deck:
            print(time.strftime("%T"), event, file=events)
            year.play(event)
        year.audit()
        seals = assert_each_seal_reaches_the_witness(site)
        assert year.audit("--full").status == 0
        assert_an_edit_is_found(site)
    assert not year.unexplained, year.diary
    assert all(accident.was_found for accident in year.diary if accident.is_certain), year.diary
    site.host.disk.unlink()
    found = ", ".join(accident.what for accident in year.diary if accident.was_found)
    records = year.whole.verified
    print(f"\nseed {seed}: {len(deck)} events, {records} records, {seals} seals; found: {found}")
