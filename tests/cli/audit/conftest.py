# SPDX-License-Identifier: MIT
import pytest
from mock_fleet import Fleet


def audited_once(fleet):
    for name in "abc":
        fleet.enrol(name)
    fleet.live(2)
    first = fleet.audit()
    assert (first.verdict, first.findings) == ("intact", [])
    return fleet


@pytest.fixture(params=[False, True], ids=["folders", "combined"])
def fleet(request, tmp_path):
    """Hosts a, b and c, audited after two honest days."""
    return audited_once(Fleet(tmp_path, combined=request.param))


@pytest.fixture
def folders(tmp_path):
    return audited_once(Fleet(tmp_path))


@pytest.fixture
def combined(tmp_path):
    return audited_once(Fleet(tmp_path, combined=True))
