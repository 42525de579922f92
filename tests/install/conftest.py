# SPDX-License-Identifier: MIT
import pytest
from install.debs import built


@pytest.fixture(scope="session")
def packages():
    """What a host gets, by name."""
    names = ("quicklog", "quicklog-host", "quicklog-dkms")
    return dict(zip(names, built(*names), strict=True))
