"""What the commands print."""

import contextlib
import sys
from collections.abc import Iterable, Iterator

from rich import box
from rich.console import Console
from rich.progress import Progress as ProgressBar
from rich.table import Column, Table
from rich.text import Text

from brokerage_gym.evaluation.result import figure_text
from brokerage_gym.experiments.sweep import Progress, Sweep

_UPDATES = 1000


def print_table(title: str, header: list[str], groups: Iterable[Iterable[list[str]]], numeric: range) -> None:
    """Each group of rows is ranked by itself, and stands apart."""
    columns = (
        Column(name, justify="right" if place in numeric else "left", overflow="fold")
        for place, name in enumerate(header)
    )
    table = Table(*columns, box=box.SIMPLE_HEAD, pad_edge=False)
    for rows in groups:
        for row in rows:
            table.add_row(*map(Text, row))
        table.add_section()
    print(title)
    # Piped output is not folded to a width that no one chose.
    Console(width=None if sys.stdout.isatty() else 1000).print(table)


def interval_text(low: float, high: float) -> str:
    return f"[{figure_text(low)}, {figure_text(high)}]"


@contextlib.contextmanager
def progress_bar(description: str) -> Iterator[Progress]:
    console = Console(stderr=True)
    with ProgressBar(console=console, transient=True, disable=not console.is_terminal) as bar:
        task, shown = bar.add_task(description, total=None), 0

        def show(done: int, total: int) -> None:
            nonlocal shown
            if done * _UPDATES // total > shown:
                reached = done * _UPDATES // total
                bar.update(task, completed=done, total=total)
                # A log file gets a line for each tenth of long work.
                elapsed = bar.tasks[0].elapsed or 0
                if bar.disable and elapsed > 10 and 10 * reached // _UPDATES > 10 * shown // _UPDATES:
                    print(f"{description}: {done / total:.0%} after {elapsed:.0f} s", file=sys.stderr)
                shown = reached

        yield show


def report_outcome(sweep: Sweep) -> int:
    """Say what was reused and what failed, and return the exit code."""
    if sweep.reused:
        counts = ", ".join(f"{agent} ({count})" for agent, count in sweep.reused.items())
        print(f"Reused {sum(sweep.reused.values())} saved cells: {counts}")
    if sweep.left_out:
        print(f"Not in these tables, but still saved in the folder's cells: {', '.join(sweep.left_out)}")
    for failure in sweep.failures:
        print(f"brokerage-gym: error: {failure.message}", file=sys.stderr)
    return max((1 + failure.is_bad_input for failure in sweep.failures), default=0)
