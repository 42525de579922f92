# SPDX-License-Identifier: MIT
import pytest
from sealed_folder import SOURCES, Site


@pytest.fixture
def site(tmp_path):
    with Site(tmp_path) as made:
        yield made


@pytest.fixture(params=SOURCES)
def any_site(request, tmp_path):
    with Site(tmp_path, request.param) as made:
        yield made
