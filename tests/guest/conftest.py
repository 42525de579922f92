# SPDX-License-Identifier: MIT
import contextlib

import pytest
from guest.support import KERNEL_COMPLAINT, MODES, slow
from qlguest import AuditedHost, Machine, build_kernel


@pytest.fixture(scope="session", params=["6.12", slow("6.1")])
def kernel(request):
    """A test that takes this runs on each supported kernel."""
    return build_kernel(request.param)


@pytest.fixture(params=["groups", "tags"])
def mode(request):
    """Without trailers the signer does a part of what it does for groups: see GROUPS_QUICK."""
    return request.param


@pytest.fixture
def new_host(tmp_path):
    """Makes hosts that are not booted yet. A kernel warning in any of them fails the test."""
    hosts = []
    with contextlib.ExitStack() as stack:

        def make(kernel=None, mode="groups", settings=None, parameters=(), **options):
            if mode != "groups":
                parameters = (f"quicklog.tags={MODES[mode]}", *parameters)
            machine = Machine(kernel or build_kernel(), parameters=parameters, **options)
            hosts.append(AuditedHost(tmp_path / f"host-{len(hosts)}", machine, settings))
            return stack.enter_context(hosts[-1])

        yield make
    for host in hosts:
        if host.disk.exists():
            assert not KERNEL_COMPLAINT.search(host.console()), host.console()
