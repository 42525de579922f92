# SPDX-License-Identifier: MIT
"""The page for a case file, as headless Chromium renders it."""

import gzip
import hashlib
import html
import json
import os
import re
import shutil
import subprocess
import unicodedata

import pytest
from reference.machine import edited, joined

# The page allows no script, so the probe runs in a page of its own that frames it.
PROBE = """<!DOCTYPE html><meta charset="utf-8"><pre id="seen"></pre>
<iframe src="report.html" width="%d" height="900"></iframe><script>
onload = () => {
  const page = frames[0].document, all = (selector) => [...page.querySelectorAll(selector)];
  const texts = (selector) => all(selector).map((element) => element.innerText);
  seen.textContent = JSON.stringify({
    title: page.title, heading: texts("h1")[0], text: page.body.innerText,
    findings: texts(".finding h3"), command: texts("#command")[0],
    inputs: all("#inputs tr").slice(1).map((row) => [...row.cells].map((cell) => cell.innerText)),
    timelines: all(".timeline").map((line) => [...line.children].map((span) =>
      [span.className, span.getBoundingClientRect().width, getComputedStyle(span).background])),
    elements: [...new Set(all("*").map((element) => element.localName))],
    attributes: [...new Set(all("*").flatMap((element) => element.getAttributeNames()))],
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
  });
};
</script>"""


@pytest.fixture
def render(desk):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    assert chromium, "install chromium"
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync allow-file-access-from-files dump-dom"
    flags += " no-sandbox" * (os.geteuid() == 0)  # it does not start as root otherwise

    def run(width):
        probe = desk.write("probe.html", (PROBE % width).encode())
        command = [
            chromium,
            *(f"--{flag}" for flag in flags.split()),
            f"--user-data-dir={desk.folder / 'profile'}",
            probe.as_uri(),
        ]
        dom = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120)
        return json.loads(html.unescape(re.search(r'id="seen">(.*?)</pre>', dom.stdout, re.S)[1]))

    return run


def test_the_page_of_a_damaged_fleet(desk, render):
    web, db = desk.enrol("web", node="web"), desk.enrol("db", node="db")
    witness = [web.boot(), web.segments(300), db.boot(), db.segments(2)]
    web.records(8)
    web.lines[700] = edited(web.lines[700])
    desk.write("web.gz", gzip.compress(joined(web.lines)))
    desk.write("db", db.lines)
    assert (
        desk.run("verify", "--html", "report.html", "web.gz", "db", witness=witness).returncode == 1
    )

    page = render(1000)
    assert (page["title"], page["heading"]) == ("QuickLog: tampered", "Verdict: tampered")
    assert page["findings"] == ["1. altered (tampered)"]
    states = [[state for state, _, _ in timeline] for timeline in page["timelines"]]
    assert states == [["authentic", "damaged", "authentic", "unproven"], ["authentic"]]
    assert min(width for _, width, _ in page["timelines"][0]) >= 3
    assert len({look for _, _, look in page["timelines"][0]}) == 3
    assert {name: digest for name, _, _, digest in page["inputs"]} == {
        name: hashlib.sha256((desk.folder / name).read_bytes()).hexdigest()
        for name in ("web.gz", "db", "witness", "hosts")
    }
    assert page["command"].endswith(" --witness witness --html report.html web.gz db")
    assert desk.quicklog("--version").stdout.split()[1] in page["text"]


def test_hostile_names_stay_text_and_nothing_is_loaded(desk, render, hostile_arguments):
    assert desk.run("verify", "--html", "report.html", *hostile_arguments).returncode == 1
    source = (desk.folder / "report.html").read_bytes().decode()
    assert all(c == "\n" or unicodedata.category(c) not in ("Cc", "Cf") for c in source)
    assert "url(" not in source and "@import" not in source

    page = render(380)
    assert "\"'><script>alert(1)<img\\x09src=x>&lt;$%s%n" in page["text"]
    assert not {"script", "img", "link", "a"} & set(page["elements"])
    assert not [name for name in page["attributes"] if re.match("on|src|href", name)]
    assert page["overflow"] == 0
    words = subprocess.run(["bash", "-c", "printf '%s\\0' " + page["command"]], capture_output=True)
    assert words.stdout.split(b"\0")[-4:-1] == [os.fsencode(word) for word in hostile_arguments]
