# SPDX-License-Identifier: MIT
import pytest
from mock_site import Site


@pytest.fixture
def site(tmp_path):
    with Site(tmp_path) as site:
        yield site
