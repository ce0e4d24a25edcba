"""`make bench`, or `make bench METHOD=kernels`: records the results of the speed appendix.

Each `bench_<method>.py` has a `TITLE`, and a function `rows` that yields dictionaries: the records
of `timing.race`, or the rows of a plain table, keyed by column heading.
"""

import importlib
from pathlib import Path

import click

from tests.benchmarks.results import RESULTS_PATH, round_floats, save_results

METHODS = sorted(file.stem.removeprefix("bench_") for file in Path(__file__).parent.glob("bench_*"))


@click.command()
@click.argument("methods", nargs=-1, type=click.Choice(METHODS))
def main(methods: tuple[str, ...]) -> None:
    """Time each of METHODS, by default all, against its peers, and replace its stored results."""
    for method in methods or METHODS:
        benchmark = importlib.import_module(f"tests.benchmarks.bench_{method}")
        click.secho(benchmark.TITLE, bold=True)
        rows = []
        for row in benchmark.rows():
            click.echo(" | ".join(map(str, round_floats(row).values())))
            rows.append(row)
        save_results(method, benchmark.TITLE, rows)
    click.echo(f"Wrote {RESULTS_PATH}")


if __name__ == "__main__":
    main()
