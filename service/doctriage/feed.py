"""Results on their way back to the caller."""

from typing import Any

from doctriage import store
from doctriage.project import Project

MAX_EVENTS = 1000


def after(project: Project, cursor: int, limit: int = MAX_EVENTS) -> list[dict[str, Any]]:
    with project.read() as tx:
        events = store.events.after(tx, cursor, limit)
    return [
        {
            "cursor": event.cursor,
            "id": event.id,
            "revision": event.revision,
            "type": event.type,
            "labels": list(project.scheme.current(event.labels)),
            "source": event.source,
            "time": event.created_at.isoformat(),
        }
        for event in events
    ]
