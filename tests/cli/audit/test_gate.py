# SPDX-License-Identifier: MIT
"""Only the gate lets an audit exit 0, and a receipt passes no break that nobody has accepted."""

import pytest
from mock_fleet import BUILD, Host, append, seal_text
from reference.machine import edited, joined

NO_FINDINGS = BUILD / "tests/quicklog-no-findings"


def edit(fleet, host):
    fleet.rewrite(host.lines[-2], edited(host.lines[-2]))


def remove(fleet, host):
    fleet.rewrite(host.lines[-2])


def repeat(fleet, host):
    append(fleet.log("a"), joined(host.lines[-5:]))


def crash(fleet, host):
    host.boot()
    fleet.live()


def cut(fleet, host):
    host.segments(1)
    fleet.send()
    del host.lines[-5:]
    host.witnessed = len(host.lines)
    crash(fleet, host)


def clone(fleet, host):
    append(fleet.witness, joined([seal_text(Host(host.host, fleet.rng).boot())]))


def prune_past_the_receipt(fleet, host):
    for line in host.lines[:-5]:
        fleet.rewrite(line)


DEEDS = [edit, remove, repeat, crash, cut, clone, prune_past_the_receipt]


@pytest.mark.parametrize("deed", DEEDS)
def test_without_the_diagnosis_no_deed_passes_until_it_is_accepted(fleet, deed):
    fleet.program = NO_FINDINGS
    fleet.live()
    assert fleet.audit().verdict == "intact"
    fleet.live()
    deed(fleet, fleet.hosts["a"])
    for options in [], [], ["--full"]:
        results = fleet.audit(*options)
        assert (results.verdict, results.hosts["b"]["verdict"]) == ("unverifiable", "intact")
        fleet.live()
    fleet.accept(results.finding("unexplained"))
    assert fleet.audit().verdict == fleet.audit("--full").verdict == "intact"
    fleet.live()
    edit(fleet, fleet.hosts["a"])
    assert fleet.audit().verdict == "unverifiable"


def test_without_the_diagnosis_lines_of_no_host_do_not_pass(fleet):
    fleet.program = NO_FINDINGS
    append(fleet.log("a"), b"node=odd type=CWD msg=audit(1.000:1): cwd=x\n")
    fleet.live()
    assert fleet.audit().verdict == fleet.audit().verdict == "unverifiable"


def test_accept_lists_the_breaks(fleet):
    crash(fleet, fleet.hosts["a"])
    finding = fleet.audit().finding("unclosed")
    (line,) = finding["breaks"]
    assert " kind=unclosed count=0 " in line
    assert fleet.host_state("a")["breaks"] == f"quicklog-break {line}\n"
    printed = fleet.decide("accept", finding["id"]).stdout
    assert printed == f"Accepted: {finding['id']} a unclosed\n  break {line}\n"


def test_an_accepted_edit_covers_no_other_in_its_segment_even_beside_a_crash(fleet):
    """Without tags the two look alike, and only the break's digest tells them apart."""
    host = fleet.hosts["a"]
    edit(fleet, host)
    fleet.accept(fleet.audit("--full").finding("altered"))
    assert fleet.audit("--full").verdict == "intact"
    fleet.rewrite(host.lines[-3], edited(host.lines[-3]))
    crash(fleet, host)
    assert fleet.audit("--full").open == ["a altered", "a unclosed"]
