"""Published rule files."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import select

from doctriage.errors import NotFoundError
from doctriage.store import projects
from doctriage.store.database import Transaction, build
from doctriage.store.tables import rule_versions


@dataclass(frozen=True)
class RuleVersion:
    version: int
    author: str
    note: str
    created_at: datetime


@dataclass(frozen=True)
class RuleFile(RuleVersion):
    source: str
    idf: Mapping[str, float] | None


def publish(tx: Transaction, source: str, idf: Mapping[str, float] | None, author: str, note: str) -> int:
    version = (projects.get(tx).rules_version or 0) + 1
    tx.insert(rule_versions, [vars(RuleFile(version, author, note, tx.now, source, idf))])
    projects.reconfigure(tx, rules_version=version)
    return version


def get(tx: Transaction, version: int) -> RuleFile:
    this = (rule_versions.c.project == tx.project, rule_versions.c.version == version)
    if (row := tx.run(select(rule_versions).where(*this)).first()) is None:
        raise NotFoundError(f"There is no rules version {version}.")
    return build(RuleFile, row)


def versions(tx: Transaction, limit: int = 100) -> list[RuleVersion]:
    columns = rule_versions.c["version", "author", "note", "created_at"]
    query = select(*columns).where(rule_versions.c.project == tx.project)
    return [
        build(RuleVersion, r) for r in tx.run(query.order_by(rule_versions.c.version.desc()).limit(limit))
    ]
