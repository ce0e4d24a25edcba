"""`pregpu bakeoff`."""

import contextlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
from tqdm import tqdm

from lib.cli._messages import format_options, report_errors
from lib.cli._startup import freeze_imported_objects

INPUT_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_FORMAT_OPTIONS = [
    click.option("--sheet", metavar="NAME", help="The sheet of a workbook that has several."),
    click.option("--encoding", metavar="NAME", help="For text that is not Unicode or cp1252."),
    click.option("--decimal", type=click.Choice(["point", "comma"]), help="Settles 1,234."),
    click.option(
        "--dates", type=click.Choice(["day-first", "month-first"]), help="Settles 1/2/2024."
    ),
]


def add_format_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options that say how FILE is written."""
    for option in reversed(_FORMAT_OPTIONS):
        command = option(command)
    return command


def _parse_types(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    if not all("=" in value for value in values):
        raise click.BadParameter("write it as COLUMN=TYPE, such as zip=category")
    pairs = (value.rpartition("=") for value in values)
    return {name: column_type.strip().lower() for name, _, column_type in pairs}


def _parse_methods(
    _: click.Context, __: click.Parameter, values: tuple[str, ...]
) -> list[str] | None:
    return [name for value in values for name in value.split(",")] or None


@click.command()
@click.argument("file", type=INPUT_FILE)
@click.option("--target", required=True, metavar="COLUMN", help="The column to predict.")
@click.option("--predict", type=INPUT_FILE, help="New rows, for which to write predictions.csv.")
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    help="The directory for the results.  [default: FILE's name, then -bakeoff]",
)
@click.option("--drop", multiple=True, metavar="COLUMN", help="Leave a column out. Repeatable.")
@click.option("--keep", multiple=True, metavar="COLUMN", help="Use what looks like an identifier.")
@click.option(
    "--type",
    "types",
    multiple=True,
    metavar="COLUMN=TYPE",
    callback=_parse_types,
    help="Read a column as number, category, date, time, text or identifier. Repeatable.",
)
@click.option("--group", metavar="COLUMN", help="Keep rows with the same value in one fold.")
@click.option("--time", metavar="COLUMN", help="Score each row by a model of earlier rows only.")
@click.option(
    "--task",
    type=click.Choice(["classification", "regression"]),
    help="Override what the target's values suggest.",
)
@click.option(
    "--methods",
    multiple=True,
    metavar="NAMES",
    callback=_parse_methods,
    help='Try only these, such as "linear,random forest".',
)
@click.option("--positive", metavar="CLASS", help="The class to find.  [default: the rarest]")
@click.option("--threshold", type=float, help="Predict the positive class from this probability.")
@click.option(
    "--costs",
    type=(float, float),
    metavar="FP FN",
    help="The costs of a false positive and a false negative, which set the threshold.",
)
@add_format_options
@click.option("--predict-sheet", metavar="NAME", help="As --sheet, for the new rows.")
@click.option("--predict-encoding", metavar="NAME", help="As --encoding, for the new rows.")
@click.option("--seed", type=click.IntRange(min=0), default=0, help="Draw other folds.")
def bakeoff(file: Path, target: str, out: Path | None, seed: int, **options: Any) -> None:
    """Find out how well a column of FILE can be predicted from the others.

    FILE is CSV, TSV, a workbook or Parquet. The book's methods are tuned, calibrated and blended.
    The results include report.html, and model.pregpu for `pregpu predict`.
    """
    # Imported here, so that --help answers at once.
    with freeze_imported_objects():
        from lib._forking import allow_forking
        from lib.cli._precompile import compile_forest_kernels, run_on_first_compilation
        from lib.toolbox import study

    out = out or Path(f"{Path(file.name.removesuffix('.gz')).stem}-bakeoff")
    precompilation = (
        contextlib.nullcontext()
        if options["methods"]
        else run_on_first_compilation(compile_forest_kernels)
    )
    with report_errors(), allow_forking(), precompilation:
        study.check_destination(out, [file, options["predict"]])
        with tqdm(desc="Fitting", unit=" fits", leave=False, delay=0.5, mininterval=0.5) as bar:

            def show_progress(done: int, total: int) -> None:
                bar.total = total
                bar.update()
                if done == total:
                    bar.set_description("Blending, and examining the blend")

            result = study.bakeoff(
                file, target, random_state=seed, progress=show_progress, **options
            )
        for note in result.notes:
            click.echo(format_options(note))
        for method, reason in result.model.skipped_methods_.items():
            click.echo(f"Skipped: {method}, because {reason}.")
        for warning in result.warnings:
            click.echo(f"Warning: {format_options(warning)}")
        click.echo(result.summary())
        written = result.save(out)
    click.echo(f"Wrote {', '.join(map(str, written))}")
