# SPDX-License-Identifier: MIT
import contextlib
from dataclasses import replace

import pytest
from fleet.witness.daemons import Authority, Collector
from qlguest import Auditor
from qlguest.network import PEER_NAME, NetworkedHost, free_port, networked_machine


@pytest.fixture(scope="session")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("authority"))


@pytest.fixture
def cleanup():
    with contextlib.ExitStack() as stack:
        yield stack


@pytest.fixture
def collector(tmp_path, authority, cleanup):
    """Not started yet."""
    daemon = Collector(tmp_path / "collector", authority.files(PEER_NAME), free_port())
    cleanup.callback(daemon.stop)
    return daemon


@pytest.fixture
def new_guest(tmp_path, cleanup):
    """Makes hosts with a network, which are not booted yet."""

    def make(name, outgoing=None, incoming=None, settings=None):
        machine = networked_machine(outgoing or {}, incoming or {})
        machine = replace(machine, parameters=("quicklog.segment_size=100",))
        host = cleanup.enter_context(NetworkedHost(tmp_path / name, machine, settings))
        host.name, host.auditor = name, Auditor(tmp_path / "auditor")
        return host

    return make
