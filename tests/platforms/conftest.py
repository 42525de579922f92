# SPDX-License-Identifier: MIT
import os

import pytest
from guest.conftest import new_host  # noqa: F401
from platforms.system import Root


@pytest.fixture
def root(tmp_path):
    if os.geteuid():
        pytest.skip("only root can build and label a Debian system")
    return Root(tmp_path)
