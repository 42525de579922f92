# SPDX-License-Identifier: MIT
"""Takes each of the gate's conditions out in turn, and wants a test to fail.

`write SOURCE` prints the source with a switch around each condition, so that one build serves
for all. `run SOURCE PROGRAM` sets each switch for one run of the tests. An operand of && is taken
out by making it true, one of || by making it false, and any other condition is tried both ways.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

SWITCH = """extern int ql_mutant;
#define SWITCH(number, ...) \\
\t(ql_mutant == 2 * (number) ? 0 : ql_mutant == 2 * (number) + 1 ? 1 : !!(__VA_ARGS__))
"""
NEUTRAL = {"&&": (True,), "||": (False,)}
EITHER = (False, True)
COMPARISONS = {"==", "!=", "<", "<=", ">", ">=", "!"}


def bare(node):
    while node["kind"] in ("ParenExpr", "ImplicitCastExpr"):
        node = node["inner"][0]
    return node


def span(node, text):
    """Where the expression stands in the text; None if it is only a part of a macro's body."""
    first, last = (node["range"][end] for end in ("begin", "end"))
    start, end = (each.get("expansionLoc", each) for each in (first, last))
    if "expansionLoc" in first and start["offset"] == end["offset"]:
        return None
    stop = end["offset"] + end["tokLen"]
    if "expansionLoc" in last and text[stop] == "(":
        stop = text.index(")", stop) + 1
    return start["offset"], stop


def conditions_in(node, values=()):
    """Yields each condition that has no && or || of its own, with the values to give it."""
    node = bare(node) if values else node
    inner = [each for each in node.get("inner", []) if each]
    if node.get("opcode") in NEUTRAL:
        for operand in inner:
            yield from conditions_in(operand, NEUTRAL[node["opcode"]])
        return
    if values:
        yield node, values
    for number, child in enumerate(inner):
        decides = node["kind"] in ("IfStmt", "ConditionalOperator") and number == 0
        answers = node["kind"] in ("ReturnStmt", "VarDecl") or node.get("opcode") == "="
        answers &= bare(child).get("opcode") in COMPARISONS
        yield from conditions_in(child, EITHER if decides or answers else ())


def conditions(source):
    command = [
        "clang",
        "-I.",
        "-D_GNU_SOURCE",
        "-fsyntax-only",
        "-Xclang",
        "-ast-dump=json",
        source,
    ]
    tree, text = json.loads(subprocess.check_output(command)), Path(source).read_text()
    found = []
    for function in tree["inner"]:
        places = function["range"]["begin"], function["loc"].get("expansionLoc", function["loc"])
        if function["kind"] == "FunctionDecl" and not any("includedFrom" in p for p in places):
            found += [(span(node, text), values) for node, values in conditions_in(function)]
    return text, [(*place, values) for place, values in found if place]


def write(source):
    text, found = conditions(source)
    marks = [(start, 1, -end, f"SWITCH({i}, ") for i, (start, end, _) in enumerate(found)]
    marks += [(end, 0, 0, ")") for _, end, _ in found]
    for at, _, _, mark in sorted(marks, reverse=True):
        text = text[:at] + mark + text[at:]
    print(SWITCH + text)


def passes(program, mutant, seconds):
    settings = os.environ | {"QL_MUTANT": str(mutant), "CMOCKA_TEST_ABORT": "1"}
    limited = ["prlimit", f"--cpu={seconds}", "--core=0", program]
    return not subprocess.run(limited, env=settings, capture_output=True, check=False).returncode


def run(source, program):
    text, found = conditions(source)
    if len(found) < 100 or not passes(program, -1, 600):
        sys.exit(f"{len(found)} conditions were found, or the tests fail with all of them in place")
    # An endless loop is a failure too, but a slow machine must not pass for one.
    seconds = 3 * round(os.times().children_user) + 5
    survivors, count = [], 0
    for number, (start, end, values) in enumerate(found):
        for value in values:
            count += 1
            if passes(program, 2 * number + value, seconds):
                line = text.count("\n", 0, start) + 1
                condition = " ".join(text[start:end].split())
                survivors.append(f"{source}:{line}: no test fails if this is {value}: {condition}")
                print(survivors[-1], flush=True)
    print(f"{count - len(survivors)} of {count} changes to {len(found)} conditions fail a test")
    sys.exit(bool(survivors))


if __name__ == "__main__":
    {"write": write, "run": run}[sys.argv[1]](*sys.argv[2:])
