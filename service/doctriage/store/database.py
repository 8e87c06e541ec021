"""Connections and transactions, the same on SQLite and PostgreSQL."""

import fcntl
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, fields
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from sqlalchemy import Connection, CursorResult, Executable, Row, Table, create_engine, event, exc, make_url
from sqlalchemy.dialects import postgresql, sqlite

from doctriage.errors import InvalidInputError, UnavailableError

T = TypeVar("T")

_SQLITE_PRAGMAS = (
    "busy_timeout = 30000",
    "journal_mode = WAL",
    "synchronous = FULL",
    "foreign_keys = ON",
    "secure_delete = ON",
)


class Database:
    def __init__(self, address: str) -> None:
        try:
            url = make_url(address)
            self.is_sqlite = url.get_backend_name() == "sqlite"
            self.engine = create_engine(
                url if self.is_sqlite else url.set(drivername="postgresql+psycopg"),
                connect_args={"isolation_level": None} if self.is_sqlite else {"connect_timeout": 3},
                json_serializer=partial(json.dumps, ensure_ascii=False, separators=(",", ":")),
                hide_parameters=True,
                pool_size=10,
                max_overflow=20,
            )
        except exc.ArgumentError:
            raise InvalidInputError(
                "DOCTRIAGE_DATABASE_URL is not a database address. Write postgresql://USER:PASSWORD@HOST/NAME."
            ) from None
        except ImportError:
            raise InvalidInputError("PostgreSQL needs its driver. Install the `postgres` extra.") from None
        if self.is_sqlite:
            self._turn = Path(f"{url.database}-lock")
            event.listen(self.engine, "connect", _prepare_sqlite)

    @contextmanager
    def read(self) -> Iterator[Connection]:
        try:
            with self.engine.connect() as connection:
                yield connection
        except (exc.OperationalError, exc.InterfaceError, exc.TimeoutError) as error:
            cause = str(getattr(error, "orig", error)).partition("\n")[0]
            raise UnavailableError(
                f"The database failed: {cause}. Check that it is running and has disk space, then try again."
            ) from error

    @contextmanager
    def write(self) -> Iterator[Connection]:
        with self._writers_turn(), self.read() as connection:
            if self.is_sqlite:
                # Under a plain BEGIN, a read followed by a write fails at once, whatever the timeout.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection
            connection.commit()

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def _writers_turn(self) -> Iterator[None]:
        """SQLite's writers poll for its lock, so a busy one starves the rest; a file lock wakes them."""
        if not self.is_sqlite:
            yield
            return
        with self._turn.open("ab") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield


def _prepare_sqlite(connection: Any, _: object) -> None:
    for pragma in _SQLITE_PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")


@dataclass(frozen=True)
class Transaction:
    """One visit to the database on behalf of one project."""

    connection: Connection
    project: int
    now: datetime
    # Jobs queued here, as (id, kind), to be announced once they are committed.
    queued: list[tuple[int, str]] = field(default_factory=list)

    def run(
        self, statement: Executable, values: Mapping[str, Any] | Sequence[Mapping[str, Any]] | None = None
    ) -> CursorResult[Any]:
        return self.connection.execute(statement, values)

    def insert(self, table: Table, rows: Iterable[Mapping[str, Any]]) -> None:
        if values := [{"project": self.project, **row} for row in rows]:
            self.run(table.insert(), values)

    def upsert(self, table: Table) -> postgresql.Insert | sqlite.Insert:
        """An INSERT that can take an ON CONFLICT clause."""
        return sqlite.insert(table) if self.connection.dialect.name == "sqlite" else postgresql.insert(table)


def build(kind: type[T], row: Row[Any]) -> T:
    """A dataclass from the columns that share its fields' names."""
    values = row._mapping
    return kind(**{part.name: values[part.name] for part in fields(kind)})  # type: ignore[arg-type]
