"""Which sampled decisions have had an answer."""

import sqlalchemy as sa
from alembic import op

revision, down_revision = "0017", "0016"


def upgrade() -> None:
    op.add_column("decisions", sa.Column("answered", sa.Boolean, nullable=False, server_default=sa.false()))
    op.execute(
        "UPDATE decisions SET answered = true WHERE sample IS NOT NULL AND EXISTS "
        "(SELECT 1 FROM answers a WHERE a.document = decisions.document AND a.field = decisions.field)"
    )
    op.create_index(
        "ix_decisions_answered",
        "decisions",
        ["project", "field", "sample", "pk"],
        sqlite_where=sa.text("answered = 1"),
        postgresql_where=sa.text("answered"),
    )
