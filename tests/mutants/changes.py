# SPDX-License-Identifier: MIT
"""What an intruder might do to a log's files. Each change edits `files`: contents by name."""

import re

from wrappings import PACKERS, hiding_places

from mutants.reader import FORGED, rotations, sidecars, text_of

OTHER_AGES = ["", ".0", ".1", ".2", ".4", ".99", "-20200101", "-2026010109", "-20991231", ".bak"]


def shown_log(history, rng):
    """Of a sealed folder, the journal or a log that it speaks of."""
    return "access.log" if history.kind == "mount" and rng.random() < 0.6 else history.log


def some_file(history, rng, files):
    return rng.choice(rotations(files, shown_log(history, rng)))


def any_file(history, rng, files):
    seals = sidecars(files, history.log)
    return rng.choice(seals) if seals and rng.random() < 0.25 else some_file(history, rng, files)


def made_up(history, count):
    if history.kind != "audit":
        return [FORGED + b" was paid %d\n" % number for number in range(count)]
    node = re.match(rb"(node=\S+ )?", history.streams[0][0])[0]
    line = node + b"type=USER msg=audit(1797000000.000:%d): " + FORGED + b"\n"
    return [line % number for number in range(count)]


def forgery_of(history, rng, stored):
    """The same file with another story, and with or without its seals."""
    text = text_of(stored)
    if history.kind == "audit" and rng.random() < 0.5:
        text = re.sub(rb"(?m)^.*op=quicklog-seal.*\n", b"", text)
    forged = re.sub(rb"alice|/etc/|/srv/|write", FORGED, text)
    return forged if forged != text else b"".join(made_up(history, 9))


def on_lines(change):
    def apply(history, rng, files):
        name = any_file(history, rng, files)
        lines = text_of(files[name]).splitlines(True) or [b""]
        at = rng.randrange(len(lines))
        change(history, rng, lines, slice(at, at + rng.choice([1, 1, 2, 5, 99])))
        files[name] = b"".join(lines)

    apply.__name__ = change.__name__
    return apply


@on_lines
def edit(history, rng, lines, part):
    line = lines[part.start].split(b"\x1d")[0].rstrip(b"\n")
    at = rng.randrange(len(line) or 1)
    lines[part.start] = line[:at] + b"#" + line[at + 1 :] + b"\n"


@on_lines
def delete(history, rng, lines, part):
    del lines[part]


@on_lines
def insert(history, rng, lines, part):
    lines[part.start : part.start] = rng.choice([made_up(history, 1), lines[part]])


@on_lines
def move(history, rng, lines, part):
    moved = lines[part]
    del lines[part]
    at = rng.randrange(len(lines) + 1)
    lines[at:at] = moved


def add_to_a_file(history, rng, files):
    name = some_file(history, rng, files)
    added = b"".join(made_up(history, rng.choice([1, 3, 256, 257])))
    files[name] = files[name] + added if rng.random() < 0.8 else added + files[name]


def rewrite_a_file(history, rng, files):
    name = some_file(history, rng, files)
    files[name] = rng.choice([b"", forgery_of(history, rng, files[name])])


def remove_a_file(history, rng, files):
    del files[any_file(history, rng, files)]


def remove_a_stream(history, rng, files):
    """Its seals, and a file that may have held its records."""
    mark = b" stream=%d " % rng.randrange(3)
    for name in sidecars(files, history.log):
        lines = files[name].splitlines(True)
        files[name] = b"".join(line for line in lines if mark not in line)
    del files[some_file(history, rng, files)]


def replace_the_past(history, rng, files):
    """As if it had been pruned, but for lines that nobody signed."""
    names = rotations(files, shown_log(history, rng))
    past = names[: rng.randrange(1, max(len(names), 2))]
    for name in past:
        del files[name]
    files[past[-1]] = b"".join(made_up(history, rng.choice([3, 9, 300])))
    if rng.random() < 0.5:
        for name in sidecars(files, history.log):
            files[name] = re.sub(rb"(?m)^.* stream=0 .*\n", b"", files[name])


def add_a_twin(history, rng, files):
    """A forged file and its original, one of them under another name."""
    live = shown_log(history, rng)
    name = rng.choice(rotations(files, live))
    suffix = rng.choice([None, None, *PACKERS])
    other = rng.choice([name, live + rng.choice(OTHER_AGES)]) + (f".{suffix}" if suffix else "")
    pair = [files[name], forgery_of(history, rng, files[name])]
    if other not in files:
        rng.shuffle(pair)
        files[name], files[other] = pair[0], PACKERS[suffix](pair[1]) if suffix else pair[1]


def set_the_live_file_aside(history, rng, files):
    """A rotation that no signer saw, and a forgery in the live file's place."""
    live = shown_log(history, rng)
    if live in files:
        files[live + rng.choice([".0", "-20991231"])] = files[live]
        files[live] = forgery_of(history, rng, files[live])


def swap_rotations(history, rng, files):
    names = rotations(files, shown_log(history, rng))
    first, second = rng.choice(names), rng.choice(names)
    files[first], files[second] = files[second], files[first]


def hide_bytes(history, rng, files):
    name = any_file(history, rng, files)
    places = hiding_places(text_of(files.pop(name)), made_up(history, 1)[0])
    suffix, make = places[rng.choice(sorted(places))]
    files[name if rng.random() < 0.3 else f"{name}.{suffix}"] = make()


def rename_nodes(history, rng, files):
    """Some lines or all, perhaps with an edit, or with forgeries under that name."""
    label = rng.choice([b"", b"node=web01 ", b"node=db01 ", b"node=elsewhere "])
    names = rotations(files, history.log)
    for name in names if rng.random() < 0.3 else [rng.choice(names)]:
        lines = text_of(files[name]).splitlines(True)
        start = rng.choice([0, rng.randrange(len(lines) + 1)])
        part = slice(start, start + rng.choice([1, 5, 99, 99]))
        renamed = [re.sub(rb"^(node=\S+ )?", label, line, count=1) for line in lines[part]]
        if rng.random() < 0.5:
            renamed = [line.replace(b"/etc/", FORGED) for line in renamed]
        lines[part] = renamed + (lines[part] if rng.random() < 0.2 else [])
        files[name] = b"".join(lines)


def changes_for(history):
    changes = [edit, delete, insert, move, add_to_a_file, rewrite_a_file, remove_a_file]
    changes += [remove_a_stream, replace_the_past, set_the_live_file_aside, swap_rotations]
    changes += [add_a_twin] * 3 + [hide_bytes] * 2
    return changes + [rename_nodes] * 3 * (history.kind == "audit")
