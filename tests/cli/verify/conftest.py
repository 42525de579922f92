# SPDX-License-Identifier: MIT
"""An auditor's desk: a key, a hosts file, simulated hosts, and `quicklog verify`."""

import json
import os
import random

import jsonschema
import pytest
from reference.keys import Enrolment, KeyPair
from reference.machine import Machine, edited, joined

VERDICTS = ["intact", "tampered", "unverifiable", "incomplete"]


class Report(dict):
    """The JSON report."""

    @property
    def outcome(self):
        """The verdict, then the kinds of the findings that count, then those of the problems."""
        kinds = {f["kind"] for f in self["findings"] if not {"accepted_by", "folded"} & set(f)}
        problems = {p["kind"] for p in self["problems"]}
        return " ".join([self["verdict"], *sorted(kinds), *sorted(problems)])

    def finding(self, kind):
        (only,) = (f for f in self["findings"] if f["kind"] == kind)
        return only

    def explanations(self, kind):
        return {e["id"] for e in self.finding(kind)["explanations"]}


class Desk:
    def __init__(self, quicklog, folder, validator):
        self.quicklog, self.folder, self.validator = quicklog, folder, validator
        self.rng = random.Random(0)
        self.auditor = KeyPair.generate(self.rng)
        self.write("auditor.key", self.auditor.pem()).chmod(0o600)
        self.write("hosts", b"")

    def write(self, name, content):
        """`content` is bytes, or a list of lines."""
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        path.unlink(missing_ok=True)  # ext4 flushes a file that was truncated and written again
        path.write_bytes(content if isinstance(content, bytes) else joined(content))
        return path

    def enrol(self, name="web01", listed=True, **options):
        host = Enrolment.generate(self.auditor, name, self.rng)
        if listed:
            with (self.folder / "hosts").open("a") as hosts:
                hosts.write(host.line)
        return Machine(host, self.rng, **options)

    def arguments(self, *arguments, log=None, witness=None, since=None):
        """Writes the log, the witness's lines and the receipt's seal, and names them."""
        keys = [] if "--key" in arguments else ["--key", "auditor.key"]
        keys += [] if "--hosts" in arguments else ["--hosts", "hosts"]
        if witness is not None:
            keys += ["--witness", self.write("witness", witness).name]
        if since is not None:
            keys += ["--since", self.write("since", [since]).name]
        return [*keys, *arguments, *([] if log is None else [self.write("audit.log", log).name])]

    def run(self, command, *arguments, log=None, witness=None, since=None, **options):
        arguments = self.arguments(*arguments, log=log, witness=witness, since=since)
        return self.quicklog(command, *arguments, cwd=self.folder, text=False, **options)

    def parse(self, run):
        assert run.returncode in range(4), run.stderr
        report = Report(json.loads(run.stdout))
        assert report["verdict"] == VERDICTS[run.returncode]
        if self.validator:
            self.validator.validate(report)
        return report

    def verify(self, *arguments, **options):
        return self.parse(self.run("verify", "--json", *arguments, **options))

    def check(self, log, *arguments, **options):
        """Verifies lines whose last is a seal, which a witness also holds."""
        return self.verify(*arguments, log=log, witness=log[-1:], **options)


def closed(schema):
    """The published schema allows new fields. The tests want each of today's declared."""
    if not isinstance(schema, dict):
        return schema
    result = {key: closed(value) for key, value in schema.items()}
    return (
        result | {"additionalProperties": False} if {"type", "required"} <= set(schema) else result
    )


@pytest.fixture(scope="session")
def validator(repository):
    schema = json.loads((repository / "docs/verify.schema.json").read_text())
    jsonschema.Draft202012Validator.check_schema(schema)
    return jsonschema.Draft202012Validator(closed(schema))


@pytest.fixture
def desk(quicklog, tmp_path, validator):
    return Desk(quicklog, tmp_path, validator)


@pytest.fixture(params=[False, True], ids=["sums", "tags"])
def tags(request):
    return request.param


@pytest.fixture
def host(desk, tags):
    """A running host. Its log has segments 0 to 3, so lines 5, 10, 15 and 20 are seals."""
    machine = desk.enrol(tags=tags)
    machine.boot()
    machine.segments(3)
    return machine


@pytest.fixture
def hostile_arguments(desk):
    """A tampered log whose name, nodes and witness's name would all act, if they were not text."""
    hostile = "é\x1b[2J\u202e\x9b\udcff\"'><script>alert(1)<img\tsrc=x>&lt;$%s%n"
    host = desk.enrol(tags=True)
    host.boot()
    last = host.segments(3)
    host.lines[6] = edited(host.lines[6])
    node = b"node=" + os.fsencode(hostile)
    log = [node + b"2" * (i >= 10) + b" " + line for i, line in enumerate(host.lines[:17])]
    log.append(node + b"3 " + host.lines[0])
    name = hostile + "\nVerdict: intact"
    desk.write(name, log)
    desk.write(name + ".witness", [last, edited(last)])
    return ["--witness", name + ".witness", name]
