"""Where this installation keeps its state: the settings that come from the environment."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Self


@dataclass(frozen=True)
class Deployment:
    home: Path
    database_url: str | None = None
    redis_url: str | None = None

    @classmethod
    def from_environment(cls, home: Path | None = None) -> Self:
        return cls(
            (home or Path(os.environ.get("DOCTRIAGE_HOME") or "doctriage-data")).absolute(),
            os.environ.get("DOCTRIAGE_DATABASE_URL") or None,
            os.environ.get("DOCTRIAGE_REDIS_URL") or None,
        )

    def environment(self) -> dict[str, str]:
        """For a child process that is to work on the same state."""
        return {
            **os.environ,
            "DOCTRIAGE_HOME": str(self.home),
            "DOCTRIAGE_DATABASE_URL": self.database_url or "",
            "DOCTRIAGE_REDIS_URL": self.redis_url or "",
        }

    @property
    def database_file(self) -> Path:
        return self.home / "doctriage.db"

    def exists(self) -> bool:
        return bool(self.database_url) or self.database_file.exists()

    def prepare(self) -> str:
        """Create the home if it is needed, for its owner's eyes only, and return the database's address."""
        if self.database_url:
            return self.database_url
        self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not self.database_file.exists():
            self.database_file.touch(mode=0o600)
        return f"sqlite:///{self.database_file}"
