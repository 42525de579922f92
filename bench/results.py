# SPDX-License-Identifier: MIT
"""Figures, tables and targets: what each part of the suite returns."""

import statistics
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

WIDEST = 8  # columns; a wider table is printed on its side


@dataclass(frozen=True)
class Figure:
    """A median, and the quartiles around it."""

    median: float
    low: float
    high: float

    @classmethod
    def of(cls, samples: Sequence[float]) -> Self:
        if len(samples) == 1:
            return cls(samples[0], samples[0], samples[0])
        low, median, high = statistics.quantiles(samples, method="inclusive")
        return cls(median, low, high)

    def __str__(self) -> str:
        spread = 50 * (self.high - self.low) / abs(self.median) if self.median else 0
        return f"{number(self.median)} ±{spread:.0f}%"


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def alternate(contenders: Mapping[str, Callable[[], float]], rounds: int) -> dict[str, Figure]:
    """Takes turns, so that a change in the machine's speed hits every contender alike."""
    samples: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, measure in contenders.items():
            samples[name].append(measure())
    return {name: Figure.of(each) for name, each in samples.items()}


@dataclass(frozen=True)
class Table:
    """`rows` maps a contender to its figure in each column. `name` also names the plot's file."""

    name: str
    title: str
    unit: str
    rows: Mapping[str, Mapping[str, Figure]]
    note: str = ""

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(column for row in self.rows.values() for column in row))

    def __str__(self) -> str:
        lines = [["", *self.columns]]
        lines += [
            [name, *(str(row.get(c, "")) for c in self.columns)] for name, row in self.rows.items()
        ]
        if len(self.columns) > WIDEST:
            lines = [list(column) for column in zip(*lines, strict=True)]
        return f"{self.title} ({self.unit})\n\n{markdown(lines)}\n{self.note}".rstrip()


@dataclass(frozen=True)
class Target:
    """A ratio from one run. Without a bound, it is only reported."""

    measure: str
    value: float
    unit: str = "x"
    at_least: float | None = None
    at_most: float | None = None

    @property
    def cells(self) -> list[str]:
        if self.at_least is not None:
            goal, met = f"at least {self.at_least:g}{self.unit}", self.value >= self.at_least
        elif self.at_most is not None:
            goal, met = f"at most {self.at_most:g}{self.unit}", self.value <= self.at_most
        else:
            return [self.measure, number(self.value) + self.unit, "", ""]
        return [self.measure, number(self.value) + self.unit, goal, "met" if met else "MISSED"]


@dataclass
class Results:
    tables: list[Table] = field(default_factory=list)
    targets: list[Target] = field(default_factory=list)


def markdown(lines: Sequence[Sequence[str]]) -> str:
    widths = [max(3, *map(len, column)) for column in zip(*lines, strict=True)]
    ruled = [lines[0], ["-" * width for width in widths], *lines[1:]]
    cells = ([cell.ljust(w) for cell, w in zip(line, widths, strict=True)] for line in ruled)
    return "".join(f"| {' | '.join(line)} |\n" for line in cells)
