"""doctriage demo"""

import json
import shlex
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from importlib.resources import files as package_files
from pathlib import Path

import click

from doctriage import accounts, readers, server
from doctriage.accounts import keys
from doctriage.admin.configuration import configure
from doctriage.classify import classification
from doctriage.cli import files
from doctriage.cli.output import progress_bar, say, show
from doctriage.cli.session import Session, with_session
from doctriage.cli.train import train_here
from doctriage.domain.documents import Document
from doctriage.domain.roles import OPERATOR
from doctriage.domain.settings import SETTINGS
from doctriage.ingest import imports
from doctriage.labels import vocabularies
from doctriage.monitoring import monitor
from doctriage.readers import ReadOptions
from doctriage.rulebook import publication
from doctriage.runtime.chunks import chunks
from doctriage.simulation.demo_history import DAYS, History
from doctriage.snapshot.project import Project
from doctriage_models import Progress, no_progress

_SAMPLE = Path(str(package_files("doctriage") / "sample"))
_NAME = "demo"
_LATE_TOPIC = "metals"
# The history is short, so it is audited more, and retrained sooner, than a real project would be.
_HISTORY_SETTINGS = {"audit_rate": "0.25", "retrain.after_labels": "240", "retrain.schedule": "off"}


@click.command()
@click.option("--port", default=8000, show_default=True, type=click.IntRange(1, 65535))
@click.option("--train", type=files.SOURCE, help="Labelled documents, in place of the sample.")
@click.option("--incoming", type=files.SOURCE, help="Documents to decide and queue, in place of the sample.")
@files.read_options
@with_session
def demo(
    session: Session, port: int, train: Path | None, incoming: Path | None, options: ReadOptions
) -> None:
    """Fill a demo home, train, serve, and print a sign-in link and a curl line.

    The home is ./doctriage-demo unless --home is given, and it is never a configured database. The sample
    is a few hundred fictional, model-written news items.
    """
    if incoming and not train:
        raise click.UsageError(
            "--incoming needs --train too, since the sample's model knows only its own labels."
        )
    home = session.chosen_home or Path("doctriage-demo-own" if train else "doctriage-demo").absolute()
    session.deployment = replace(session.deployment, home=home, database_url=None, redis_url=None)
    if train:
        _learn(session.ensure_project(), train, options)
    elif not (session.project_if_any() and session.project().scheme.labels):
        # Only the first time, so that running the demo again keeps what was done in it.
        _play_sample(session)
    project = session.ensure_project()
    if not train:
        incoming, options = _SAMPLE / "incoming.jsonl", ReadOptions()
    example = _decide(project, incoming, options, audited=bool(train))

    if any(key.name == _NAME for key in project.refreshed().keys.values()):
        keys.revoke(project, OPERATOR, _NAME)
    key, base = keys.create(project, OPERATOR, _NAME, "client"), f"http://127.0.0.1:{port}"
    link = accounts.sign_in_link(session.service, _NAME)
    curl = ["curl", f"{base}/api/v1/projects/{project.name}/classify", "-H", f"Authorization: Bearer {key}"]
    curl += ["-H", "Content-Type: application/json", "-d", json.dumps({"text": example}, ensure_ascii=False)]
    welcome = [
        f"Open the review queue (the link works once):\n  {base}{link}",
        f"Classify a document:\n  {shlex.join(curl)}",
        "Ctrl-C stops the demo.",
    ]
    session.service.close()
    server.serve(session.deployment, "127.0.0.1", port, 2, lambda: show("\n\n".join(["", *welcome])))


def _play_sample(session: Session) -> None:
    rows = list(files.good_rows(iter(readers.read(_SAMPLE / "train.jsonl"))))
    usual, new = (
        [row for row in rows if (_LATE_TOPIC in (row.labels or ())) == late] for late in (False, True)
    )
    with closing(History(session.deployment)) as history:
        project = history.service.ensure_project(session.project_name)
        vocabularies.import_file(project, OPERATOR, readers.read_labels(_SAMPLE / "labels.csv"))
        rules = (_SAMPLE / "rules.yaml").read_text(encoding="utf-8")
        publication.publish(project.refreshed(), OPERATOR, rules, note="The example rules")
        configure(project, OPERATOR, _HISTORY_SETTINGS)
        imports.import_rows(project.refreshed(), OPERATOR, "train.jsonl", usual, no_progress)
        train_here(project.refreshed())
        with progress_bar() as progress:
            history.play(project, usual, new, progress)
        configure(project, OPERATOR, {key: SETTINGS[key].default for key in _HISTORY_SETTINGS})
    say(f"Played {DAYS} days of simulated history, which the dashboard shows.")


def _learn(project: Project, train: Path, options: ReadOptions) -> None:
    notes: list[str] = []
    with progress_bar() as progress:
        rows = files.rows([train], options, progress, notes)
        imported = imports.import_rows(project.refreshed(), OPERATOR, train.name, rows, progress)
    say("\n".join([*notes, *imported.survey.summary()]))
    say(train_here(project.refreshed())["message"])


def _decide(project: Project, incoming: Path | None, options: ReadOptions, *, audited: bool) -> str:
    """Returns a sentence for the curl line. With no audits, the first items all show their evidence."""
    example, statuses, rate = "", list[str](), project.refreshed().settings.text("audit_rate")
    configure(project, OPERATOR, {"audit_rate": rate if audited else "0"})
    with progress_bar() as progress:
        for documents in chunks(_documents(incoming, options, progress) if incoming else ()):
            statuses += [d.decision.status for d in classification.classify(project.refreshed(), documents)]
            # A curly apostrophe needs no quoting in a shell.
            example = example or documents[0].text[:200].partition(". ")[0].replace("'", "’")
    say(f"Decided {len(statuses):,} incoming documents; {statuses.count('review'):,} wait for review.")
    monitor.monitor(configure(project, OPERATOR, {"audit_rate": rate}))
    return example or "Your text goes here."


def _documents(path: Path, options: ReadOptions, progress: Progress) -> Iterator[Document]:
    """Their ids get a prefix, since two files often both count from 1."""
    for row in files.good_rows(files.rows([path], files.without_labels(options), progress)):
        yield replace(row.document, id=f"incoming-{row.document.id}"[:255])
