# SPDX-License-Identifier: MIT
import pytest
from software_tpm import SoftwareTpm


@pytest.fixture
def tpm(tmp_path):
    """Call `restart` before each boot: a TPM loses its power with the machine."""
    chip = SoftwareTpm(tmp_path / "t", for_qemu=True)
    yield chip
    chip.power_cut()
