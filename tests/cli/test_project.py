# SPDX-License-Identifier: MIT
"""The project's own guards and pages: the layer check refuses, and the manual's examples hold."""

import re
import subprocess

import pytest

LINK = re.compile(r"\]\((?!\w+:)([^)#\s]*)(?:#([^)\s]*))?\)")
SOURCE_PATH = re.compile(
    r"`((?:auditd-plugin|bench|cli|common|docs|host|lib|packaging|scripts|tests|verifier)/[\w./-]*)`"
)


@pytest.mark.parametrize(
    ("source", "header", "complaint"),
    [
        ("host/file/a.c", "common/core/b.h", None),
        ("verifier/mount/a.c", "verifier/result/b.h", None),
        ("host/file/a.c", "verifier/result/b.h", "host/file may not include"),
        ("verifier/public/a.c", "host/public/b.h", "verifier/public may not include"),
        ("verifier/judge/a.c", "verifier/audit/b.h", "verifier/judge may not include"),
        ("verifier/report/a.h", "verifier/judge/b.h", "verifier/report may not include"),
        ("common/core/a.c", "../base/b.h", "common/core may not include"),
        ("kernel/module/a.c", "common/base/b.h", "kernel may not include"),
        ("verifier/new/a.c", "common/core/b.h", "is in no layer"),
    ],
)
def test_the_layer_check(repository, tmp_path, source, header, complaint):
    beside = (tmp_path / source).parent if header.startswith("..") else tmp_path
    for path, text in ((tmp_path / source, f'#include "{header}"\n'), (beside / header, "")):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    command = [repository / "scripts/check-layers", tmp_path]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == bool(complaint)
    assert f"{source}: {complaint}" in done.stderr if complaint else not done.stderr


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_manual_names_only_what_exists(repository):
    pages = [*repository.glob("*.md"), *repository.glob("docs/**/*.md")]
    assert len(pages) > 20
    dead = []
    for page in pages:
        text = page.read_text()
        for name, anchor in LINK.findall(text):
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                dead.append((page.name, name, anchor))
        dead += [(page.name, p) for p in SOURCE_PATH.findall(text) if not (repository / p).exists()]
    assert not dead


@pytest.mark.parametrize(
    ("change", "status"),
    [
        (lambda lines: lines, 0),
        (lambda lines: [line.replace("/etc/passwd", "/etc/passwe") for line in lines], 1),
        (lambda lines: lines[:3] + lines[4:], 1),
        (lambda lines: lines[:1], 1),
    ],
    ids=["as printed", "edited", "a line deleted", "cut"],
)
def test_the_annotated_log(quicklog, repository, tmp_path, change, status):
    page = (repository / "docs/how-it-works.md").read_text()
    (tmp_path / "audit.log").write_text("".join(change(re.findall(r"(?m)^type=.*\n", page))))
    words = re.search(r"(?m)^quicklog (verify .*) audit.log$", page)[1].split()
    assert quicklog(*words, tmp_path / "audit.log", cwd=repository).returncode == status


@pytest.mark.parametrize(
    ("version", "complaint"),
    [("6.1", "does not exist"), ("6.12", "does not exist"), ("6.2", "no kernel 6.2")],
)
def test_the_kernel_packager_takes_the_versions_that_it_offers(
    repository, tmp_path, version, complaint
):
    """The missing configuration stops it right after that check, before an hour's build."""
    script = repository / "scripts/build-kernel-deb"
    command = [script, "--version", version, "--config", tmp_path / "missing"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 1 and complaint in result.stderr
