"""The first schema. Released databases were made by this file, so it must never change."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

KEY = sa.BigInteger().with_variant(sa.Integer, "sqlite")

# The full-text index.
_FORGET = """
    DELETE FROM search_passages WHERE document = old.pk;
    DELETE FROM search_marks WHERE document = old.pk;
    UPDATE search_documents SET stale = 1 WHERE document = old.pk;
"""
_SQLITE = (
    """CREATE VIRTUAL TABLE search_index USING fts5(
        title, terms, content = 'search_passages', content_rowid = 'pk', tokenize = 'ascii'
    )""",
    "CREATE TABLE search_residue (pk INTEGER PRIMARY KEY AUTOINCREMENT)",
    """CREATE TRIGGER search_add AFTER INSERT ON search_passages BEGIN
        INSERT INTO search_index (rowid, title, terms) VALUES (new.pk, new.title, new.terms);
    END""",
    """CREATE TRIGGER search_remove AFTER DELETE ON search_passages BEGIN
        INSERT INTO search_index (search_index, rowid, title, terms)
            VALUES ('delete', old.pk, old.title, old.terms);
        INSERT INTO search_residue VALUES (NULL);
    END""",
    f"""CREATE TRIGGER search_forget AFTER UPDATE OF title, text ON documents
        WHEN old.title <> new.title OR old.text <> new.text BEGIN {_FORGET} END""",
)
_POSTGRESQL = (
    # to_tsvector would split and fold the terms again, by the server's locale.
    """CREATE OR REPLACE FUNCTION search_vector(terms text) RETURNS tsvector LANGUAGE sql IMMUTABLE AS $$
        SELECT coalesce(string_agg(quote_literal(term) || ':' || place, ' '), '')::tsvector
        FROM unnest(string_to_array(terms, ' ')) WITH ORDINALITY AS t (term, place) WHERE term <> ''
    $$""",
    """ALTER TABLE search_passages
        ADD COLUMN vector tsvector GENERATED ALWAYS AS (search_vector(title || ' ' || terms)) STORED""",
    "CREATE INDEX search_index ON search_passages USING gin (vector)",
    f"""CREATE OR REPLACE FUNCTION search_forget() RETURNS trigger LANGUAGE plpgsql AS $$
        BEGIN {_FORGET} RETURN NULL; END
    $$""",
    """CREATE TRIGGER search_forget AFTER UPDATE OF title, text ON documents FOR EACH ROW
        WHEN (old.title <> new.title OR old.text <> new.text) EXECUTE FUNCTION search_forget()""",
)


def required(name: str, kind: Any, **options: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False, **options)


def child_of(column: str, table: str) -> sa.ForeignKeyConstraint:
    return sa.ForeignKeyConstraint([column], [f"{table}.pk"], ondelete="CASCADE")


def upgrade() -> None:
    op.create_table(
        "installation", required("name", sa.Text), required("value", sa.Text), sa.PrimaryKeyConstraint("name")
    )
    op.create_table(
        "projects",
        required("pk", KEY),
        required("name", sa.Text),
        required("created_at", sa.DateTime),
        required("epoch", sa.BigInteger),
        required("settings", sa.JSON),
        sa.Column("model_version", sa.Integer),
        sa.Column("rules_version", sa.Integer),
        sa.Column("threshold", sa.Double),
        required("audit_scale", sa.Double),
        sa.Column("audit_day", sa.Date),
        required("audits_today", sa.Integer),
        required("cursor", sa.BigInteger),
        required("waiting", sa.BigInteger),
        required("tallied", sa.BigInteger),
        sa.Column("monitored_at", sa.DateTime),
        required("scheduled_at", sa.DateTime),
        sa.PrimaryKeyConstraint("pk"),
        sa.UniqueConstraint("name"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "sign_in_attempts",
        required("pk", KEY),
        required("account", sa.Text),
        required("address", sa.Text),
        required("created_at", sa.DateTime),
        sa.PrimaryKeyConstraint("pk"),
    )
    op.create_index("ix_sign_in_attempts_account", "sign_in_attempts", ["account"])
    op.create_index("ix_sign_in_attempts_address", "sign_in_attempts", ["address"])
    op.create_index("ix_sign_in_attempts_created_at", "sign_in_attempts", ["created_at"])
    op.create_table(
        "users",
        required("pk", KEY),
        required("key", sa.Text),
        required("name", sa.Text),
        sa.Column("password", sa.Text),
        required("admin", sa.Boolean),
        required("created_at", sa.DateTime),
        sa.Column("signed_in_at", sa.DateTime),
        sa.PrimaryKeyConstraint("pk"),
        sa.UniqueConstraint("key"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "alarms",
        required("pk", KEY),
        required("project", KEY),
        required("code", sa.Text),
        required("message", sa.Text),
        required("raised_at", sa.DateTime),
        sa.Column("cleared_at", sa.DateTime),
        child_of("project", "projects"),
        sa.PrimaryKeyConstraint("pk"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_alarms_project", "alarms", ["project"])
    op.create_table(
        "changes",
        required("pk", KEY),
        required("project", KEY),
        required("created_at", sa.DateTime),
        required("author", sa.Text),
        required("action", sa.Text),
        required("detail", sa.Text),
        sa.Column("document", KEY),
        child_of("project", "projects"),
        sa.PrimaryKeyConstraint("pk"),
    )
    op.create_index("ix_changes_document", "changes", ["document"])
    op.create_index("ix_changes_project", "changes", ["project"])
    op.create_table(
        "documents",
        required("pk", KEY),
        required("project", KEY),
        required("id", sa.Text),
        required("revision", sa.Integer),
        required("status", sa.Text),
        sa.Column("labels", sa.JSON),
        sa.Column("source", sa.Text),
        required("fingerprint", sa.Text),
        required("created_at", sa.DateTime),
        required("updated_at", sa.DateTime),
        sa.Column("date", sa.DateTime),
        required("title", sa.Text),
        required("metadata", sa.JSON),
        required("text", sa.Text),
        child_of("project", "projects"),
        sa.PrimaryKeyConstraint("pk"),
        sa.UniqueConstraint("project", "id"),
    )
    op.create_index("ix_documents_project_status_pk", "documents", ["project", "status", "pk"])
    op.create_table(
        "events",
        required("project", KEY),
        required("cursor", sa.BigInteger),
        required("id", sa.Text),
        required("revision", sa.Integer),
        required("type", sa.Text),
        required("labels", sa.JSON),
        sa.Column("source", sa.Text),
        required("created_at", sa.DateTime),
        child_of("project", "projects"),
        sa.PrimaryKeyConstraint("project", "cursor"),
    )
    op.create_table(
        "followed_files",
        required("project", KEY),
        required("path", sa.Text),
        required("until", sa.DateTime),
        child_of("project", "projects"),
        sa.PrimaryKeyConstraint("project"),
    )
    op.create_table(
        "imports",
        required("pk", KEY),
        required("project", KEY),
        required("name", sa.Text),
        required("author", sa.Text),
        required("state", sa.Text),
        required("created_at", sa.DateTime),
        required("counts", sa.JSON),
        child_of("project", "projects"),
        sa.PrimaryKeyConstraint("pk"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "jobs",
        required("pk", KEY),
        required("project", KEY),
        required("kind", sa.Text),
        required("payload", sa.JSON),
        sa.Column("key", sa.Text),
        required("state", sa.Text),
        required("attempts", sa.Integer),
        required("created_at", sa.DateTime),
        required("due_at", sa.DateTime),
        sa.Column("finished_at", sa.DateTime),
        sa.Column("progress", sa.JSON),
        sa.Column("result", sa.JSON),
        sa.Column("error", sa.Text),
        child_of("project", "projects"),
        sa.PrimaryKeyConstraint("pk"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_jobs_project_kind_pk", "jobs", ["project", "kind", "pk"])
    op.create_index("ix_jobs_state_due_at", "jobs", ["state", "due_at"])
    op.create_index(
        "uq_jobs_unfinished",
        "jobs",
        ["project", "key"],
        unique=True,
        sqlite_where=sa.text("state IN ('queued', 'running')"),
        postgresql_where=sa.text("state IN ('queued', 'running')"),
    )
    op.create_table(
        "keys",
        required("project", KEY),
        required("name", sa.Text),
        required("digest", sa.Text),
        required("role", sa.Text),
        sa.Column("per_minute", sa.Integer),
        required("created_at", sa.DateTime),
        child_of("project", "projects"),
        sa.PrimaryKeyConstraint("project", "name"),
        sa.UniqueConstraint("digest"),
    )
    op.create_table(
        "labels",
        required("project", KEY),
        required("key", sa.Text),
        required("name", sa.Text),
        required("description", sa.Text),
        sa.Column("parent", sa.Text),
        sa.Column("merged_into", sa.Text),
        required("retired", sa.Boolean),
        required("model_off", sa.Boolean),
        child_of("project", "projects"),
        sa.PrimaryKeyConstraint("project", "key"),
    )
    op.create_table(
        "members",
        required("person", KEY),
        required("project", KEY),
        required("role", sa.Text),
        child_of("person", "users"),
        child_of("project", "projects"),
        sa.PrimaryKeyConstraint("person", "project"),
    )
    op.create_table(
        "model_files",
        required("project", KEY),
        required("version", sa.Integer),
        required("part", sa.Text),
        required("content", sa.LargeBinary),
        child_of("project", "projects"),
        sa.PrimaryKeyConstraint("project", "version", "part"),
    )
    op.create_table(
        "model_versions",
        required("project", KEY),
        required("version", sa.Integer),
        required("created_at", sa.DateTime),
        sa.Column("activated_at", sa.DateTime),
        required("inputs", sa.Text),
        required("last_answer", sa.BigInteger),
        required("counts", sa.JSON),
        required("settings", sa.JSON),
        required("figures", sa.JSON),
        required("passed", sa.Boolean),
        required("verdict", sa.Text),
        child_of("project", "projects"),
        sa.PrimaryKeyConstraint("project", "version"),
    )
    op.create_table(
        "readings",
        required("project", KEY),
        required("kind", sa.Text),
        required("day", sa.Date),
        required("taken_at", sa.DateTime),
        required("values", sa.JSON),
        child_of("project", "projects"),
        sa.PrimaryKeyConstraint("project", "kind", "day"),
    )
    op.create_table(
        "rule_versions",
        required("project", KEY),
        required("version", sa.Integer),
        required("author", sa.Text),
        required("note", sa.Text),
        required("created_at", sa.DateTime),
        required("source", sa.Text),
        sa.Column("idf", sa.JSON),
        child_of("project", "projects"),
        sa.PrimaryKeyConstraint("project", "version"),
    )
    op.create_table(
        "search_rankings",
        sa.Column("project", KEY, autoincrement=False, nullable=False),
        required("weights", sa.JSON),
        required("queries", sa.Integer),
        required("created_at", sa.DateTime),
        child_of("project", "projects"),
        sa.PrimaryKeyConstraint("project"),
    )
    op.create_table(
        "tallies",
        required("project", KEY),
        required("kind", sa.Text),
        required("day", sa.Date),
        required("name", sa.Text),
        required("count", sa.BigInteger),
        child_of("project", "projects"),
        sa.PrimaryKeyConstraint("project", "kind", "day", "name"),
    )
    op.create_table(
        "threshold_moves",
        required("pk", KEY),
        required("project", KEY),
        required("created_at", sa.DateTime),
        sa.Column("threshold", sa.Double),
        required("reason", sa.Text),
        child_of("project", "projects"),
        sa.PrimaryKeyConstraint("pk"),
    )
    op.create_index("ix_threshold_moves_project", "threshold_moves", ["project"])
    op.create_table(
        "tokens",
        required("digest", sa.Text),
        required("purpose", sa.Text),
        sa.Column("person", KEY),
        required("expires_at", sa.DateTime),
        child_of("person", "users"),
        sa.PrimaryKeyConstraint("digest"),
    )
    op.create_index("ix_tokens_person", "tokens", ["person"])
    op.create_table(
        "uploads",
        required("pk", KEY),
        required("project", KEY),
        required("name", sa.Text),
        required("author", sa.Text),
        required("purpose", sa.Text),
        required("state", sa.Text),
        required("has_file", sa.Boolean),
        required("options", sa.JSON),
        required("jobs", sa.JSON),
        sa.Column("import_pk", KEY),
        required("total", sa.BigInteger),
        required("decided", sa.BigInteger),
        required("summary", sa.JSON),
        sa.Column("error", sa.Text),
        required("updated_at", sa.DateTime),
        child_of("project", "projects"),
        sa.PrimaryKeyConstraint("pk"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_uploads_project", "uploads", ["project"])
    op.create_table(
        "vectors",
        required("project", KEY),
        required("key", sa.Text),
        required("vector", sa.LargeBinary),
        child_of("project", "projects"),
        sa.PrimaryKeyConstraint("project", "key"),
    )
    op.create_table(
        "webhooks",
        required("pk", KEY),
        required("project", KEY),
        required("url", sa.Text),
        required("secret", sa.Text),
        required("topics", sa.JSON),
        required("cursor", sa.BigInteger),
        required("alarm", sa.BigInteger),
        required("created_at", sa.DateTime),
        sa.Column("delivered_at", sa.DateTime),
        child_of("project", "projects"),
        sa.PrimaryKeyConstraint("pk"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_webhooks_project", "webhooks", ["project"])
    op.create_table(
        "answers",
        required("pk", KEY),
        required("project", KEY),
        required("document", KEY),
        required("revision", sa.Integer),
        required("fingerprint", sa.Text),
        required("labels", sa.JSON),
        required("source", sa.Text),
        required("author", sa.Text),
        required("kind", sa.Text),
        sa.Column("import_pk", KEY),
        required("standing", sa.Boolean),
        required("created_at", sa.DateTime),
        sa.Column("retracted_at", sa.DateTime),
        child_of("document", "documents"),
        child_of("project", "projects"),
        sa.PrimaryKeyConstraint("pk"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_answers_document", "answers", ["document"])
    op.create_index("ix_answers_project_created_at", "answers", ["project", "created_at"])
    op.create_index("ix_answers_project_fingerprint", "answers", ["project", "fingerprint"])
    op.create_index("ix_answers_project_standing_pk", "answers", ["project", "standing", "pk"])
    op.create_table(
        "bulk_rows",
        required("upload", KEY),
        required("position", sa.BigInteger),
        required("id", sa.Text),
        sa.Column("document", sa.JSON),
        sa.Column("result", sa.JSON),
        child_of("upload", "uploads"),
        sa.PrimaryKeyConstraint("upload", "position"),
    )
    op.create_index("ix_bulk_rows_id", "bulk_rows", ["id"])
    op.create_table(
        "decisions",
        required("pk", KEY),
        required("project", KEY),
        required("document", KEY),
        required("revision", sa.Integer),
        required("created_at", sa.DateTime),
        required("standing", sa.Boolean),
        required("again", sa.Boolean),
        sa.Column("confidence", sa.Double),
        required("chance", sa.Double),
        sa.Column("sample", sa.Text),
        required("body", sa.JSON),
        child_of("document", "documents"),
        child_of("project", "projects"),
        sa.PrimaryKeyConstraint("pk"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_decisions_document", "decisions", ["document"])
    op.create_index("ix_decisions_project_pk", "decisions", ["project", "pk"])
    op.create_index("ix_decisions_project_sample_pk", "decisions", ["project", "sample", "pk"])
    op.create_table(
        "queue",
        required("pk", KEY),
        required("project", KEY),
        required("document", KEY),
        required("fingerprint", sa.Text),
        required("kind", sa.Text),
        required("blind", sa.Boolean),
        required("reason", sa.Text),
        required("tags", sa.Text),
        required("rank", sa.Double),
        required("note", sa.Text),
        required("created_at", sa.DateTime),
        sa.Column("leased_by", sa.Text),
        sa.Column("leased_until", sa.DateTime),
        child_of("document", "documents"),
        child_of("project", "projects"),
        sa.PrimaryKeyConstraint("pk"),
        sa.UniqueConstraint("document"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_queue_project_fingerprint", "queue", ["project", "fingerprint"])
    op.create_index("ix_queue_project_kind_pk", "queue", ["project", "kind", "pk"])
    op.create_index("ix_queue_project_leased_by", "queue", ["project", "leased_by"])
    op.create_index("ix_queue_project_pk", "queue", ["project", "pk"])
    op.create_index("ix_queue_project_rank", "queue", ["project", "rank"])
    op.create_index("ix_queue_project_reason_pk", "queue", ["project", "reason", "pk"])
    op.create_table(
        "search_documents",
        sa.Column("document", KEY, autoincrement=False, nullable=False),
        required("project", KEY),
        required("stale", sa.Integer),
        required("language", sa.Text),
        child_of("document", "documents"),
        child_of("project", "projects"),
        sa.PrimaryKeyConstraint("document"),
    )
    op.create_index("ix_search_documents_project_document", "search_documents", ["project", "document"])
    op.create_index(
        "ix_search_documents_project_stale_language", "search_documents", ["project", "stale", "language"]
    )
    op.create_table(
        "search_marks",
        required("project", KEY),
        required("query", sa.Text),
        required("document", KEY),
        required("relevant", sa.Boolean),
        required("created_at", sa.DateTime),
        child_of("document", "documents"),
        child_of("project", "projects"),
        sa.PrimaryKeyConstraint("project", "query", "document"),
    )
    op.create_index("ix_search_marks_document", "search_marks", ["document"])
    op.create_table(
        "search_passages",
        required("pk", KEY),
        required("project", KEY),
        required("document", KEY),
        required("start", sa.Integer),
        required("length", sa.Integer),
        required("title", sa.Text),
        required("terms", sa.Text),
        child_of("document", "documents"),
        child_of("project", "projects"),
        sa.PrimaryKeyConstraint("pk"),
    )
    op.create_index("ix_search_passages_document", "search_passages", ["document"])
    op.create_index("ix_search_passages_project", "search_passages", ["project"])
    op.create_table(
        "staged",
        required("import_pk", KEY),
        required("id", sa.Text),
        required("position", sa.BigInteger),
        sa.Column("labels", sa.JSON),
        required("source", sa.Text),
        sa.Column("date", sa.DateTime),
        required("title", sa.Text),
        required("metadata", sa.JSON),
        required("text", sa.Text),
        child_of("import_pk", "imports"),
        sa.PrimaryKeyConstraint("import_pk", "id"),
    )
    op.create_index("ix_staged_import_pk_position", "staged", ["import_pk", "position"])
    op.create_table(
        "upload_pieces",
        required("upload", KEY),
        required("position", sa.BigInteger),
        required("content", sa.LargeBinary),
        child_of("upload", "uploads"),
        sa.PrimaryKeyConstraint("upload", "position"),
    )
    op.create_table(
        "bars",
        required("item", KEY),
        required("reviewer", sa.Text),
        sa.Column("until", sa.DateTime),
        child_of("item", "queue"),
        sa.PrimaryKeyConstraint("item", "reviewer"),
    )
    connection = op.get_bind()
    for statement in _SQLITE if connection.dialect.name == "sqlite" else _POSTGRESQL:
        connection.exec_driver_sql(statement)
