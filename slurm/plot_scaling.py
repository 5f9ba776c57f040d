#!/usr/bin/env python3
"""Draws the CSV of `volproc scaling --csv`: speed-up against the ideal, and the phases stacked."""

import argparse
import csv
import sys
from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure

Row = dict[str, str]


def column(rows: Sequence[Row], name: str) -> list[float]:
    return [float(row[name]) for row in rows]


def draw_speed_up(axes: Axes, rows: Sequence[Row]) -> None:
    ranks, speed_ups = column(rows, "ranks"), column(rows, "speedup")
    work = [s * t for s, t in zip(speed_ups, column(rows, "seconds"))]
    below = [s - w / t for s, w, t in zip(speed_ups, work, column(rows, "max_seconds"))]
    above = [w / t - s for s, w, t in zip(speed_ups, work, column(rows, "min_seconds"))]
    spread = [[max(0.0, length) for length in side] for side in (below, above)]
    axes.plot(ranks, [count / ranks[0] for count in ranks], "--", color="grey", label="ideal")
    axes.errorbar(ranks, speed_ups, spread, fmt="o-", capsize=3, label="median, and range")
    for count, speed_up, efficiency in zip(ranks, speed_ups, column(rows, "efficiency")):
        axes.annotate(
            f"{efficiency:.0%}",
            (count, speed_up),
            (0, -18),
            textcoords="offset points",
            ha="center",
        )
    axes.set_xscale("log", base=2)
    axes.set_yscale("log", base=2)
    axes.set_xticks(ranks, tick_labels(rows))
    axes.yaxis.set_major_formatter("{x:g}")
    axes.margins(0.12)
    kind = "Scaled speed-up" if rows[0]["scaling"] == "weak" else "Speed-up"
    axes.set(xlabel="ranks", ylabel=kind.lower(), title=f"{kind} and efficiency")
    axes.legend(loc="upper left", frameon=False)


def draw_phases(axes: Axes, rows: Sequence[Row]) -> None:
    places, tops = range(len(rows)), [0.0] * len(rows)
    phases = [name for name in rows[0] if name.startswith("phase_")]
    for number, name in enumerate(phases):
        seconds = column(rows, name)
        if any(seconds):
            label = name.removeprefix("phase_")
            axes.bar(places, seconds, bottom=tops, color=f"C{number}", label=label)
            tops = [top + more for top, more in zip(tops, seconds)]
    axes.plot(places, column(rows, "seconds"), "kD", markerfacecolor="white", label="wall time")
    axes.set_xticks(places, tick_labels(rows))
    axes.set(xlabel="ranks", ylabel="seconds", title="Busy time of the slowest rank (overlaps)")
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)


def tick_labels(rows: Sequence[Row]) -> list[str]:
    return [row["ranks"] + ("*" if row["flags"] else "") for row in rows]


def draw(rows: Sequence[Row], title: str | None) -> Figure:
    figure = Figure(figsize=(10, 4.2), layout="constrained")
    draw_speed_up(figure.add_subplot(1, 2, 1), rows)
    draw_phases(figure.add_subplot(1, 2, 2), rows)
    usual = f"{rows[0]['scaling'].capitalize()} scaling, {rows[0]['backend']} back end"
    figure.suptitle(title or usual, parse_math=False)
    if flags := sorted({flag for row in rows for flag in row["flags"].split()}):
        figure.supxlabel("* flagged by volproc scaling: " + ", ".join(flags), fontsize="small")
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("csv", help="what `volproc scaling --csv` printed")
    parser.add_argument("picture", help="a .png, .svg or .pdf to write")
    parser.add_argument("--title", help="say what the machine and the job were")
    arguments = parser.parse_args()
    try:
        with open(arguments.csv, newline="", encoding="utf-8-sig", errors="replace") as file:
            figure = draw(list(csv.DictReader(file)), arguments.title)
    except OSError as error:
        sys.exit(f"cannot read {arguments.csv}: {error.strerror}")
    except (csv.Error, LookupError, TypeError, ValueError):
        sys.exit(f"{arguments.csv} is not the output of `volproc scaling --csv`")
    try:
        figure.savefig(arguments.picture, dpi=120)
    except (OSError, ValueError) as error:
        sys.exit(f"cannot write {arguments.picture}: {error}")


if __name__ == "__main__":
    main()
