"""The schema of projects and their documents. A change here needs a migration."""

from datetime import UTC, datetime
from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Date,
    DateTime,
    Dialect,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    UniqueConstraint,
    false,
    text,
)

metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    }
)


class Moment(TypeDecorator[datetime]):
    """A time in UTC. SQLite drops zones, so both engines store it without one."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


# SQLite numbers rows by itself only for a plain INTEGER key, which has 64 bits there.
Key = BigInteger().with_variant(Integer, "sqlite")
Json = JSON(none_as_null=True)


def required(name: str, kind: Any, **options: Any) -> Column[Any]:
    return Column(name, kind, nullable=False, **options)


def serial() -> Column[int]:
    return Column("pk", Key, primary_key=True)


def child_of(name: str, table: str, **options: Any) -> Column[int]:
    return Column(name, Key, ForeignKey(f"{table}.pk", ondelete="CASCADE"), nullable=False, **options)


def in_project(**options: Any) -> Column[int]:
    return child_of("project", "projects", **options)


def in_field(**options: Any) -> Column[int]:
    """The field's number within the row's project."""
    return required("field", Integer, server_default="0", **options)


projects = Table(
    "projects",
    metadata,
    serial(),
    required("name", Text, unique=True),
    required("created_at", Moment),
    # Rises with every change to what serving processes keep in memory.
    required("epoch", BigInteger, default=0),
    required("settings", Json),
    Column("rules_version", Integer),
    required("cursor", BigInteger, default=0),
    sqlite_autoincrement=True,
)

fields = Table(
    "fields",
    metadata,
    in_project(primary_key=True),
    Column("number", Integer, primary_key=True),
    required("name", Text),
    required("former_names", Json, default=()),
    required("retired", Boolean, default=False),
    required("settings", Json),
    Column("model_version", Integer),
    Column("threshold", Double),
    # Where yes and no have thresholds of their own: the score below which a label is no. Null is the yes's.
    Column("no_threshold", Double),
    # The automatic thresholds that hold single labels to targets of their own. Null accepts nothing.
    required("label_floors", Json, default={}),
    # How many more audits are drawn at the starting rate, for a first verdict.
    required("audits_owed", Integer, default=120),
    required("audit_scale", Double, default=1.0),
    Column("audit_day", Date),
    required("audits_today", Integer, default=0),
    required("waiting", BigInteger, default=0),
    required("tallied", BigInteger, default=0),
    required("created_at", Moment),
    Column("monitored_at", Moment),
    required("scheduled_at", Moment),
    required("training_paused", Boolean, default=False),
    # Drawn afresh at every change to its labels, so that one rolled back is never drawn again.
    Column("labels_stamp", Text),
)

# What has yet to be added to a field's counters. Each connection has a row of its own, so none waits.
increments = Table(
    "increments",
    metadata,
    in_project(primary_key=True),
    in_field(primary_key=True),
    Column("writer", Integer, primary_key=True),
    Column("day", Date, primary_key=True),
    required("waiting", BigInteger),
    required("audits", Integer),
)

former_names = Table("former_names", metadata, Column("name", Text, primary_key=True), in_project())

labels = Table(
    "labels",
    metadata,
    in_project(primary_key=True),
    in_field(primary_key=True),
    Column("key", Text, primary_key=True),
    required("name", Text),
    required("description", Text),
    Column("parent", Text),
    Column("merged_into", Text),
    required("renamed", Boolean, server_default=false()),
    required("retired", Boolean),
    required("model_off", Boolean),
    Column("uri", Text),
    Column("notation", Text),
    required("translations", Json, server_default="{}"),
    required("alternatives", Json, server_default="[]"),
    required("other_parents", Json, server_default="[]"),
)

documents = Table(
    "documents",
    metadata,
    serial(),
    in_project(),
    required("id", Text),
    required("revision", Integer),
    # The revision that brought this content.
    required("written_in", Integer, server_default="1"),
    # It leaves an empty row, so that its revisions go on rising if the id comes back.
    required("deleted", Boolean, server_default=false()),
    required("fingerprint", Text),
    required("created_at", Moment),
    required("updated_at", Moment),
    Column("date", Moment),
    required("title", Text),
    required("metadata", Json),
    required("text", Text),
    UniqueConstraint("project", "id"),
    Index(None, "project", "pk"),
)

# How a document stands in one field. Without a row it is unlabelled there.
labellings = Table(
    "labellings",
    metadata,
    child_of("document", "documents", primary_key=True, autoincrement=False),
    in_field(primary_key=True),
    required("project", Key),
    required("changed_in", Integer),
    required("status", Text),
    Column("labels", Json),
    Column("source", Text),
    Index(None, "project", "field", "status", "document"),
    sqlite_with_rowid=False,
)

decisions = Table(
    "decisions",
    metadata,
    serial(),
    in_project(),
    in_field(),
    child_of("document", "documents", index=True),
    required("revision", Integer),
    required("created_at", Moment),
    required("standing", Boolean),
    required("again", Boolean),
    Column("confidence", Double),
    required("sampling_probability", Double),
    # How much likelier it was to be audited than an ordinary decision of its time.
    required("oversampling", Double, server_default="1"),
    # "audit", "shadow" or "review" if it was put to people, whose answer then counts in the live record.
    Column("sample", Text),
    # Whether a sample has ever had an answer. Its index leads past a backlog of any length.
    required("answered", Boolean, server_default=false()),
    required("body", Json),
    # Most of a decision, so they are compressed. The first format has them in the body.
    Column("scores", LargeBinary),
    Index(None, "project", "field", "pk"),
    Index(None, "project", "field", "sample", "pk"),
    Index(
        "ix_decisions_answered",
        *("project", "field", "sample", "pk"),
        sqlite_where=text("answered = 1"),
        postgresql_where=text("answered"),
    ),
    sqlite_autoincrement=True,
)

imports = Table(
    "imports",
    metadata,
    serial(),
    in_project(),
    required("name", Text),
    required("author", Text),
    required("state", Text),
    required("created_at", Moment),
    required("counts", Json),
    sqlite_autoincrement=True,
)

staged = Table(
    "staged",
    metadata,
    child_of("import_pk", "imports", primary_key=True),
    Column("id", Text, primary_key=True),
    required("position", BigInteger),
    # By the name of each field that the row has labels for.
    Column("labels", Json),
    required("source", Text),
    Column("date", Moment),
    required("title", Text),
    required("metadata", Json),
    required("text", Text),
    Index(None, "import_pk", "position"),
)

answers = Table(
    "answers",
    metadata,
    serial(),
    in_project(),
    in_field(),
    child_of("document", "documents", index=True),
    required("revision", Integer),
    required("fingerprint", Text),
    required("labels", Json),
    required("source", Text),
    # The name is as it was then. An import's answers have no id, since nobody gave them one by one.
    required("author", Text),
    Column("author_id", Text),
    # What was answered: a queue item's kind, or "correction", "overruling", "opinion", "bulk", "copy"
    # or "import".
    required("kind", Text),
    required("by_editor", Boolean, server_default=false()),
    Column("import_pk", Key),
    required("standing", Boolean),
    required("created_at", Moment),
    Column("retracted_at", Moment),
    Index(None, "project", "field", "standing", "pk"),
    Index(None, "project", "fingerprint"),
    Index(None, "project", "created_at"),
    sqlite_autoincrement=True,
)

queue = Table(
    "queue",
    metadata,
    serial(),
    in_project(),
    in_field(),
    child_of("document", "documents"),
    required("fingerprint", Text),
    required("kind", Text),
    required("blind", Boolean),
    required("reason", Text),
    required("tags", Text),
    required("rank", Double),
    required("created_at", Moment),
    # The id of the lease's holder, and their name.
    Column("leased_by", Text),
    Column("leased_by_name", Text),
    Column("leased_until", Moment),
    Index(None, "project", "pk"),
    Index(None, "project", "kind", "pk"),
    Index(None, "project", "reason", "pk"),
    Index(None, "project", "rank"),
    Index(None, "project", "fingerprint"),
    Index(None, "project", "leased_by"),
    UniqueConstraint("document", "field"),
    sqlite_autoincrement=True,
)

requests = Table(
    "requests",
    metadata,
    serial(),
    in_project(),
    in_field(),
    child_of("document", "documents", index=True),
    required("kind", Text),
    required("author", Text),
    Column("author_id", Text),
    required("by_editor", Boolean),
    required("note", Text),
    # Keys of answers.
    Column("raised_by", Key),
    Column("settled_by", Key),
    required("created_at", Moment),
    Index(None, "project", "kind", "settled_by"),
    sqlite_autoincrement=True,
)
bars = Table(
    "bars",
    metadata,
    child_of("item", "queue", primary_key=True),
    Column("reviewer", Text, primary_key=True),
    Column("until", Moment),
)


def _event() -> list[Column[Any]]:
    return [
        in_field(),
        required("id", Text),
        required("revision", Integer),
        required("type", Text),
        required("labels", Json),
        Column("source", Text),
        required("created_at", Moment),
    ]


outbox = Table("outbox", metadata, serial(), in_project(), *_event())
events = Table(
    "events",
    metadata,
    in_project(primary_key=True),
    Column("cursor", BigInteger, primary_key=True),
    *_event(),
)

rule_versions = Table(
    "rule_versions",
    metadata,
    in_project(primary_key=True),
    Column("version", Integer, primary_key=True),
    required("author", Text),
    required("note", Text),
    required("created_at", Moment),
    required("source", Text),
    Column("idf", Json),
    Column("names", Json),
)

model_versions = Table(
    "model_versions",
    metadata,
    in_project(primary_key=True),
    in_field(primary_key=True),
    Column("version", Integer, primary_key=True),
    required("created_at", Moment),
    Column("activated_at", Moment),
    required("inputs", Text),
    required("last_answer", BigInteger),
    required("counts", Json),
    required("settings", Json),
    required("figures", Json),
    required("passed", Boolean),
    required("verdict", Text),
)

model_files = Table(
    "model_files",
    metadata,
    in_project(primary_key=True),
    in_field(primary_key=True),
    Column("version", Integer, primary_key=True),
    Column("part", Text, primary_key=True),
    required("content", LargeBinary),
)

threshold_moves = Table(
    "threshold_moves",
    metadata,
    serial(),
    in_project(index=True),
    in_field(),
    required("created_at", Moment),
    Column("threshold", Double),
    required("reason", Text),
)

alarms = Table(
    "alarms",
    metadata,
    serial(),
    in_project(index=True),
    in_field(),
    required("code", Text),
    required("message", Text),
    required("raised_at", Moment),
    Column("cleared_at", Moment),
    sqlite_autoincrement=True,
)

tallies = Table(
    "tallies",
    metadata,
    in_project(primary_key=True),
    in_field(primary_key=True),
    Column("kind", Text, primary_key=True),
    Column("day", Date, primary_key=True),
    Column("name", Text, primary_key=True),
    required("count", BigInteger),
)

changes = Table(
    "changes",
    metadata,
    serial(),
    in_project(index=True),
    required("created_at", Moment),
    required("author", Text),
    required("action", Text),
    required("detail", Text),
    Column("document", Key, index=True),
)

_UNFINISHED = text("state IN ('queued', 'running')")

jobs = Table(
    "jobs",
    metadata,
    serial(),
    in_project(),
    in_field(),
    required("kind", Text),
    required("payload", Json),
    Column("key", Text),
    required("state", Text),
    required("attempts", Integer),
    required("created_at", Moment),
    # When a queued job may start, or when a running job's lease lapses.
    required("due_at", Moment),
    Column("finished_at", Moment),
    Column("progress", Json),
    Column("result", Json),
    Column("error", Text),
    Index(None, "project", "kind", "pk"),
    Index(None, "state", "due_at"),
    Index(
        "uq_jobs_unfinished",
        "project",
        "field",
        "key",
        unique=True,
        sqlite_where=_UNFINISHED,
        postgresql_where=_UNFINISHED,
    ),
    sqlite_autoincrement=True,
)
