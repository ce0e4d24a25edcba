"""`pregpu predict`."""

import warnings
from pathlib import Path

import click

from lib.cli._messages import format_options, report_errors
from lib.cli._startup import freeze_imported_objects
from lib.cli.bakeoff import INPUT_FILE, add_format_options


@click.command()
@click.argument("model", type=INPUT_FILE)
@click.argument("file", type=INPUT_FILE)
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The CSV file to write.  [default: FILE's name, then -predictions.csv]",
)
@add_format_options
def predict(model: Path, file: Path, out: Path | None, **options: str | None) -> None:
    """Predict the rows of FILE with a MODEL that `pregpu bakeoff` wrote."""
    # Imported here, so that --help answers at once.
    with freeze_imported_objects():
        from lib.toolbox.model import write_predictions

    out = out or Path(f"{Path(file.name.removesuffix('.gz')).stem}-predictions.csv")
    with report_errors(), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        write_predictions(model, file, out, **options)
    for warning in caught:
        click.echo(f"Warning: {format_options(str(warning.message))}")
    click.echo(f"Wrote {out}")
