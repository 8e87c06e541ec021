"""Brings a database to this version's schema."""

from pathlib import Path

from sqlalchemy import inspect, text

from doctriage.errors import InvalidInputError
from doctriage.store.database import Database

HEAD = "0001"
_MIGRATION_LOCK = 0x646F63


def upgrade(database: Database) -> None:
    if _revision(database) == HEAD:
        return
    # Alembic is slow to import, and most starts have nothing to migrate.
    from alembic import command
    from alembic.config import Config
    from alembic.util import CommandError

    config = Config()
    config.set_main_option("script_location", str(Path(__file__).parent / "migrations").replace("%", "%%"))
    with database.write() as connection:
        if not database.is_sqlite:
            connection.execute(text("SELECT pg_advisory_xact_lock(:key)"), {"key": _MIGRATION_LOCK})
        config.attributes["connection"] = connection
        try:
            command.upgrade(config, HEAD)
        except CommandError:
            raise InvalidInputError(
                "This database was made by a newer doctriage. Upgrade doctriage, or restore a backup."
            ) from None


def _revision(database: Database) -> str | None:
    with database.read() as connection:
        if not inspect(connection).has_table("alembic_version"):
            return None
        return connection.scalar(text("SELECT version_num FROM alembic_version"))  # type: ignore[no-any-return]
