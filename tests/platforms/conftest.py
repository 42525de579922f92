# SPDX-License-Identifier: MIT
from guest.conftest import new_host  # noqa: F401
