"""doctriage import"""

from pathlib import Path

import click

from doctriage import importing
from doctriage.cli import files
from doctriage.cli.output import json_option, progress_bar, show, show_json
from doctriage.cli.session import Session, with_session
from doctriage.readers import ReadOptions
from doctriage.roles import OPERATOR


@click.command("import")
@click.argument("paths", nargs=-1, required=True, type=files.SOURCE)
@click.option("--dry-run", is_flag=True, help="Show how the files are read, and store nothing.")
@click.option("--skip-bad", is_flag=True, help="Take the good rows and list the bad ones.")
@json_option
@files.read_options
@with_session
def import_(
    session: Session,
    paths: tuple[Path, ...],
    dry_run: bool,
    skip_bad: bool,
    as_json: bool,
    options: ReadOptions,
) -> None:
    """Store documents and their labels, all or nothing. The same id again updates.

    \b
        doctriage import tickets.csv
    """
    notes: list[str] = []
    with progress_bar() as progress:
        rows = files.rows(paths, options, progress, notes)
        if dry_run:
            result = importing.Imported(None, importing.survey(rows, session.project_if_any()))
        else:
            name = ", ".join(path.name for path in paths)
            result = importing.import_rows(
                session.ensure_project(), OPERATOR, name, rows, progress, skip_bad=skip_bad
            )
    if as_json:
        show_json({**vars(result), "notes": notes})
    else:
        show("\n".join([*notes, *result.survey.summary(), *([] if dry_run else result.summary())]))
    if dry_run:
        importing.check(result.survey, skip_bad=skip_bad)
