# SPDX-License-Identifier: MIT
"""A grouped bar chart for each table."""

from pathlib import Path

import matplotlib
from matplotlib.figure import Figure as Canvas
from results import Table

LOG_SCALE_RANGE = 25


def plot(table: Table, path: Path) -> None:
    canvas = Canvas(figsize=(9, 4), layout="constrained")
    axes = canvas.subplots()
    columns, width = table.columns, 0.8 / len(table.rows)
    for index, (name, row) in enumerate(table.rows.items()):
        figures = list(row.values())
        axes.bar(
            [columns.index(column) - 0.4 + (index + 0.5) * width for column in row],
            [each.median for each in figures],
            width,
            yerr=[[f.median - f.low for f in figures], [f.high - f.median for f in figures]],
            label=name,
        )
    medians = [figure.median for row in table.rows.values() for figure in row.values()]
    if 0 < min(medians) < max(medians) / LOG_SCALE_RANGE:
        axes.set_yscale("log")
    axes.set_xticks(range(len(columns)), columns, rotation=60 if len(columns) > 8 else 0)
    axes.set(title=table.title, ylabel=table.unit)
    canvas.legend(loc="outside right upper", fontsize="small")
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "quicklog"}):
        canvas.savefig(path, metadata={"Date": None} if path.suffix == ".svg" else None)
