# SPDX-License-Identifier: MIT
"""`add` and `check` through OpenSSH's own client and server, with a pipe between them."""

import getpass
import subprocess

from mock_site import Site


def test_a_collectors_key_checks_a_host_and_does_nothing_else(tmp_path):
    with Site(tmp_path) as site:
        config, key = site.use_real_ssh(), site.ssh_keygen("collector")
        with config.open("a") as settings:
            settings.write("StdinNull yes\nSessionType none\nForkAfterAuthentication yes\n")
        options = "--ssh-config", config, "--collector-key", key
        host = site.watch("web01", *options, user=getpass.getuser())
        (tmp_path / "admin").unlink()
        for _ in range(2):
            host.work()
            assert site.check().verdict == "intact"
        config.write_text(config.read_text().partition("StdinNull")[0])
        shell = ["ssh", "-F", config, "-i", key, "web01", f"touch {tmp_path}/ran"]
        done = subprocess.run(shell, input="\n", capture_output=True, text=True, timeout=60)
        assert "and nothing else" in done.stderr and not (tmp_path / "ran").exists()
