# SPDX-License-Identifier: MIT
"""Real programs rotate a log that `public sign --follow` signs."""

import gzip
import json
import os
import subprocess
import time
from pathlib import Path

import pytest
from qlguest.packages import unpack
from qlguest.paths import BUILD
from sealed_folder import run, wait_for

NONCE = "5e" * 8
PARTS = 4
JARS = ["log4j-api", "log4j-core", "slf4j-api", "logback-core", "logback-classic"]
LOG4J2 = """<Configuration><Appenders>
<RollingFile name="f" fileName="logs/app.log" filePattern="logs/app.log.%i">
<PatternLayout pattern="%m%n"/><SizeBasedTriggeringPolicy size="100"/>
</RollingFile></Appenders>
<Loggers><Root level="info"><AppenderRef ref="f"/></Root></Loggers></Configuration>"""
LOGBACK = """<configuration>
<appender name="f" class="ch.qos.logback.core.rolling.RollingFileAppender"><file>logs/app.log</file>
<rollingPolicy class="ch.qos.logback.core.rolling.TimeBasedRollingPolicy">
<fileNamePattern>logs/app.%d{yyyy-MM-dd_HH-mm-ss}.log.gz</fileNamePattern></rollingPolicy>
<encoder><pattern>%m%n</pattern></encoder></appender>
<root level="info"><appender-ref ref="f"/></root></configuration>"""
LOGROTATE = "{\nrotate 9\nnocreate\ncompress\ndelaycompress\ndateext\ndateformat -%Y%m%d-%s\n}\n"


def java(folder, library, settings):
    (folder / f"{library}.xml").write_text(settings)
    path = ":".join([str(folder), *(f"/usr/share/java/{jar}.jar" for jar in JARS)])
    return ["java", "-cp", path, Path(__file__).with_name("Lines.java"), library]


def logrotate(folder):
    (folder / "settings").write_text(f"{folder}/logs/app.log {LOGROTATE}")
    (folder / "settings").chmod(0o644)
    rotate = "[ ! -e logs/app.log ] || /usr/sbin/logrotate --force --state state settings"
    return ["sh", "-c", f'while read -r line; do {rotate}; echo "$line" >>logs/app.log; done']


def svlogd(folder):
    (folder / "logs/config").write_text("s2000\nn9\nt1\n")
    return [unpack("runit", os.uname().machine) / "usr/bin/svlogd", "logs"]


def rotatelogs(_):
    program = unpack("apache2-utils", os.uname().machine) / "usr/bin/rotatelogs"
    return [program, "-L", "logs/app.log", "logs/access-%Y%m%d-%H%M%S.log", "1"]


# Without -P, cronolog leaves its link at the first file.
ROTATORS = {
    "logrotate": logrotate,
    "rotatelogs": rotatelogs,
    "cronolog": lambda at: [
        "cronolog",
        "-S",
        "logs/app.log",
        "-P",
        "previous",
        at / "logs/app.log.%Y-%m-%d_%H:%M:%S",
    ],
    "svlogd": svlogd,
    "log4j2": lambda folder: java(folder, "log4j2", LOG4J2),
    "logback": lambda folder: java(folder, "logback", LOGBACK),
}


def texts(folder):
    paths = [path for path in (folder / "logs").iterdir() if ".sig" not in path.name]
    try:
        return {p: (gzip.open if p.suffix == ".gz" else open)(p, "rb").read() for p in paths}
    except (OSError, EOFError):  # a rotation is under way
        return {}


@pytest.mark.parametrize("name", ROTATORS)
def test_intact_and_an_edit_in_the_oldest_file_is_found(tmp_path, name):
    def public(*words, check=True):
        return run(BUILD / "quicklog", "public", *words, cwd=tmp_path, check=check)

    def verify():
        rising = ["--rising-numbers"] * (name == "log4j2")
        done = public(
            "verify", "--pub", "k.pub", "--nonce", NONCE, "--json", *rising, log, check=False
        )
        report = json.loads(done.stdout)
        return report["verdict"], report["verified"]

    def write(number):
        line = b"part %d %s\n" % (number, b"x" * 100)
        rotator.stdin.write(line)
        wait_for(lambda: any(line in text for text in texts(tmp_path).values()))

    (tmp_path / "logs").mkdir()
    log = "logs/current" if name == "svlogd" else "logs/app.log"
    public("keygen", "k")
    seal = ["seal", "--signer", "k.signer", "--nonce"]
    follow = [BUILD / "quicklog", "public", "sign", "--follow", "--signer", "k.signer", log]
    command = ROTATORS[name](tmp_path)
    with subprocess.Popen(command, cwd=tmp_path, stdin=subprocess.PIPE, bufsize=0) as rotator:
        write(0)
        with subprocess.Popen(follow, cwd=tmp_path) as signer:
            try:
                wait_for(lambda: not public(*seal, "00" * 8, log, check=False).returncode)
                for number in range(1, PARTS):
                    time.sleep(1.1)  # the names go by the second
                    write(number)
                    public(*seal, NONCE, log)
            finally:
                signer.terminate()
    assert verify() == ("intact", PARTS)

    files = texts(tmp_path)
    assert sum(b"part" in text for text in files.values()) >= 3
    oldest = next(path for path, text in files.items() if b"part 0" in text)
    forged = files[oldest].replace(b"xx\n", b"xy\n", 1)
    oldest.write_bytes(gzip.compress(forged) if oldest.suffix == ".gz" else forged)
    assert verify()[0] != "intact"
