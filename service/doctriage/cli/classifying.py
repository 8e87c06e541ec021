"""doctriage classify"""

import json
from pathlib import Path

import click

from doctriage import classifying
from doctriage.chunking import chunks
from doctriage.cli import files
from doctriage.cli.output import progress_bar
from doctriage.cli.session import Session, with_session
from doctriage.readers import ReadOptions


@click.command()
@click.argument("paths", nargs=-1, required=True, type=files.SOURCE)
@click.option("--store", is_flag=True, help="Store the decisions and queue what needs review.")
@click.option("--explain", is_flag=True, help="Add the matched spans and the words that weighed most.")
@click.option("--json", is_flag=True, expose_value=False, help="Print JSON, as it does anyway.")
@files.read_options
@with_session
def classify(
    session: Session, paths: tuple[Path, ...], store: bool, explain: bool, options: ReadOptions
) -> None:
    """Print one decision a line as JSON, in input order. Labels in the input are ignored.

    \b
        doctriage classify inbox.jsonl
    """
    project = session.project()
    decide = classifying.classify if store else classifying.decide
    with progress_bar() as progress:
        rows = files.good_rows(files.rows(paths, files.without_labels(options), progress))
        for documents in chunks(row.document for row in rows):
            for document, decided in zip(documents, decide(project, documents), strict=True):
                click.echo(
                    json.dumps(
                        project.pipeline.report(document, decided, explain=explain), ensure_ascii=False
                    )
                )
