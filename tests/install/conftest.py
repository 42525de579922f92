# SPDX-License-Identifier: MIT
import pytest
from qlguest.paths import BUILD


@pytest.fixture(scope="session")
def packages():
    """What `make deb` built, by name."""
    found = {deb.name.split("_")[0]: deb for deb in (BUILD / "deb").glob("quicklog*.deb")}
    return {name: found[name] for name in ("quicklog", "quicklog-host", "quicklog-dkms")}
