# SPDX-License-Identifier: MIT
"""The oracle: what someone sees who reads the files in the order of their names.

He has `zcat -f` and its like, and grep and ausearch, which read stored bytes as lines. Nothing here
knows a seal's fields, or asks the verifier. Where unsigned lines may lie is from docs/verdicts.md.
"""

import functools
import re
import subprocess

from reference.machine import is_seal

from mutants.histories import SEGMENT

FORGED = b"mallory"  # in each line that a mutation makes up
RECORDS_AFTER_CLOSE = 256
SUFFIX = r"(?:\.(?:gz|xz|bz2|zst|lz4))?"
TOOLS = {
    b"\x1f\x8b": "gzip",
    b"\xfd7zXZ": "xz",
    b"BZh": "bzip2",
    b"\x28\xb5\x2f\xfd": "zstd",
    b"\x04\x22\x4d\x18": "lz4",
    b"\x50\x2a\x4d\x18": "zstd",
    b"\x5e\x2a\x4d\x18": "zstd",
}


@functools.cache
def text_of(stored):
    for magic, tool in TOOLS.items():
        if stored.startswith(magic):
            done = subprocess.run([tool, "-dcf"], input=stored, capture_output=True, check=False)
            return done.stdout.rstrip(b"\0")
    return stored


def rotations(files, live):
    """The names of a file and its rotated copies, oldest first."""
    ages = {}
    for name in files:
        if found := re.fullmatch(re.escape(live) + r"(?:\.(\d{1,5})|[-.](\d{6,}))?" + SUFFIX, name):
            number, date = found.groups()
            if date:  # a past date is older than any number
                ages[name] = (0 if date < "2099" else 2, date)
            else:
                ages[name] = (1, -int(number)) if number else (3, name == live)
    return sorted(ages, key=lambda name: (ages[name], name))


def sidecars(files, live):
    return rotations(files, live + ".seals") + rotations(files, live + ".sig")


def read(files, names):
    return b"".join(text_of(files[name]) for name in names)


def hides_a_forgery(stored):
    """Whether grep finds one in the stored bytes that the decompressor does not yield."""
    text = text_of(stored)
    return text != stored and FORGED in stored and FORGED not in text


def is_changed_audit_log(history, lines, may_be_pruned):
    """lines are one node's, without their labels."""
    honest = [[signed(line)[1] for line in stream] for stream in history.streams]
    whole = [line for stream in honest for line in stream]
    starts = [sum(map(len, honest[:number])) for number in range(len(honest))]
    # From the end backwards, as far as they agree. Unsigned lines may follow a stream.
    at, position = len(lines), len(whole)
    while position:
        if position == len(whole) or position in starts:
            if whole[position - 1] not in lines[:at]:
                break
            last = max(i for i in range(at) if lines[i] == whole[position - 1])
            unsigned = lines[last + 1 : at]
            limit = RECORDS_AFTER_CLOSE if b"why=close" in lines[last] else 0
            if any(is_seal(line) and line in whole for line in unsigned) or (
                position < len(whole) and len(unsigned) > limit
            ):
                return True
            at = last + 1
        if not at or lines[at - 1] != whole[position - 1]:
            break
        at, position = at - 1, position - 1
    if position > (history.audited if may_be_pruned else 0):
        return True
    if any(is_seal(line) and line in whole for line in lines[:at]):
        return True
    if position in starts:
        return position > 0 and at > RECORDS_AFTER_CLOSE
    # Rotation cuts anywhere, and what is left of the first segment cannot be checked.
    first_seal = next(i for i in range(position, len(whole)) if is_seal(whole[i]))
    if any(position < start <= first_seal for start in starts):
        return at > RECORDS_AFTER_CLOSE
    return at > 0 and at + first_seal - position >= SEGMENT


def signed(line):
    """(node, the rest without enrichment)"""
    return re.fullmatch(rb"(?s)(?:node=(\S+) )?([^\x1d]*).*", line.removesuffix(b"\r")).groups()


def is_changed_for_each_node(history, files, may_be_pruned):
    """With --host, other nodes are left out, but never the host's own name."""
    names = rotations(files, history.log)
    lines = [signed(line) for name in names for line in text_of(files[name]).split(b"\n")]
    lines = [(node, text) for node, text in lines if node or text]
    nodes = {node for node, _ in lines}
    if "--host" not in history.command:
        return len(nodes) != 1 or is_changed_audit_log(
            history, [t for _, t in lines], may_be_pruned
        )
    return all(
        is_changed_audit_log(history, [t for n, t in lines if n in (node, b"web01")], may_be_pruned)
        for node in nodes - {b"db01"}
    )


def is_changed_file_log(history, files, may_be_pruned):
    honest = [history.files[name] for name in rotations(history.files, history.log)]
    names = rotations(files, history.log)
    text = read(files, names)
    live = files.get(history.log, b"")
    if history.is_running and live.startswith(honest[-1]):
        text = text[: len(text) - len(live) + len(honest[-1])]
    # What was there before the first signer is unsigned. Pruning takes whole files.
    if text.endswith(b"".join(honest)):
        return False
    kept = range(1, len(honest)) if may_be_pruned else []
    return not any(text == b"".join(honest[first:]) for first in kept)


def lacks_a_seal(history, files, may_be_pruned):
    honest = read(history.files, sidecars(history.files, history.log)).splitlines()
    honest = [line for line in honest if b"-key " not in line]
    text = read(files, sidecars(files, history.log))
    found = "".join("+" if line in text else "-" for line in honest)
    # Behind an answer to the nonce, a close proves nothing more.
    found = found[
        : max((i for i, s in enumerate(honest) if b"why=ask" in s), default=len(found)) + 1
    ]
    return "-" in (found.lstrip("-") if may_be_pruned and "+" in found else found)


def sees_a_change(history, files, may_be_pruned):
    """False for an honest change, and also where the documents leave the verdict open."""
    names = rotations(files, history.log) + sidecars(files, history.log)
    if any(hides_a_forgery(files[name]) for name in names):
        return True
    if history.kind == "audit":
        return is_changed_for_each_node(history, files, may_be_pruned)
    if history.kind == "mount":
        shown = [{n: d for n, d in each.items() if "/" not in n} for each in (files, history.files)]
        if shown[0] != shown[1]:
            return True
    return is_changed_file_log(history, files, may_be_pruned) or lacks_a_seal(
        history, files, may_be_pruned
    )
