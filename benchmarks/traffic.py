"""Steady classify and review traffic that remembers what was acknowledged, and checks it afterwards."""

import json
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import count
from threading import Event, Thread
from typing import Any

import urllib3
from sqlalchemy import func, select

from doctriage import store
from doctriage.snapshot.project import Project
from doctriage.store.tables import answers, decisions, documents, events, labellings

_PAUSE = 0.02
REFUSED = 0


class Client:
    def __init__(self, url: str, key: str) -> None:
        self._api = f"{url}/api/v1/projects/default"
        self._pool = urllib3.PoolManager(
            maxsize=4, headers={"Authorization": f"Bearer {key}"}, retries=False, timeout=120
        )

    def call(self, method: str, path: str, **options: Any) -> urllib3.BaseHTTPResponse:
        return self._pool.request(method, self._api + path, **options)

    def start_bulk(self, rows: Sequence[dict[str, Any]], *, store: bool = True) -> str:
        """Returns the job's path."""
        content = "".join(f"{json.dumps(row)}\n" for row in rows)
        form = {"file": ("bulk.jsonl", content), "store": json.dumps(store)}
        response = self.call("POST", "/bulk/classify", fields=form)
        assert response.status == 202, response.data
        return f"/bulk/{response.json()['id']}"

    def close(self) -> None:
        self._pool.clear()


@dataclass(frozen=True)
class Answer:
    status: int
    seconds: float


class Traffic:
    """Like a good client, it sends the same request again until it is acknowledged."""

    def __init__(self, client: Client, texts: Sequence[str], label: str) -> None:
        self._client, self._texts, self._label = client, texts, label
        self._stopping = Event()
        self.answers: list[Answer] = []
        self.documents: list[str] = []
        self.reviews: list[str] = []
        self.heard: list[dict[str, Any]] = []

    @contextmanager
    def flowing(self) -> Iterator[None]:
        work = partial(self._classify, "a"), partial(self._classify, "b"), self._review, self._follow
        threads = [Thread(target=each) for each in work]
        for thread in threads:
            thread.start()
        try:
            yield
        finally:
            self._stopping.set()
            for thread in threads:
                thread.join()

    def _classify(self, prefix: str) -> None:
        for number in count():
            # Every fourth has no word that the model knows, and so needs a review.
            text = self._texts[number % len(self._texts)] if number % 4 else "zzyzx"
            id = f"{prefix}-{number}"
            if not self._insist("POST", "/classify", json={"id": id, "text": text, "metadata": {"id": id}}):
                return
            self.documents.append(id)

    def _review(self) -> None:
        while claimed := self._insist("POST", "/reviews/claim"):
            if claimed.status == 200:
                task = claimed.json()
                id, answer = task["document"]["id"], {"labels": [self._label], "revision": task["revision"]}
                if self._insist("PUT", f"/documents/{id}/labels", json=answer):
                    self.reviews.append(id)

    def _follow(self) -> None:
        while page := self._insist("GET", self._next_page()):
            self.heard += page.json()["events"]
            self._stopping.wait(5 * _PAUSE)

    def hear_the_rest(self) -> None:
        while rest := self._client.call("GET", self._next_page()).json()["events"]:
            self.heard += rest

    def _next_page(self) -> str:
        return f"/events?after={self.heard[-1]['cursor'] if self.heard else 0}"

    def _insist(self, method: str, path: str, **options: Any) -> urllib3.BaseHTTPResponse | None:
        while not self._stopping.wait(_PAUSE):
            started = time.perf_counter()
            try:
                response = self._client.call(method, path, **options)
            except urllib3.exceptions.HTTPError:
                self.answers.append(Answer(REFUSED, time.perf_counter() - started))
                continue
            self.answers.append(Answer(response.status, time.perf_counter() - started))
            if response.status < 300:
                return response
        return None


def misheard(project: Project, heard: Sequence[Mapping[str, Any]]) -> list[str]:
    """Every way in which what a reader heard, as it happened, differs from the feed as it stands now."""
    with project.read() as tx:
        feed = [(e.cursor, e.id, e.revision) for e in store.events.after(tx, 0, len(heard) + 1)]
    told, latest = [(e["cursor"], e["id"], e["revision"]) for e in heard], dict[str, int]()
    problems = [] if told and told == feed else ["the feed's reader missed or repeated an event"]
    for _, id, revision in told:
        if revision <= latest.get(id, 0):
            problems.append(f"{id} was heard out of order")
        latest[id] = revision
    return problems


def discrepancies(project: Project, sent: Sequence[str], reviewed: Sequence[str]) -> list[str]:
    """Every way in which the database falls short of "each exactly once", read from its own tables."""
    ids = select(documents.c.id)
    with project.write() as tx:
        store.events.publish(tx)
        decided = Counter(tx.run(ids.join_from(documents, decisions).where(~decisions.c.again)).scalars())
        answered = Counter(
            tx.run(ids.join_from(documents, answers).where(answers.c.source == "person")).scalars()
        )
        feed = Counter(map(tuple, tx.run(select(events.c.id, events.c.revision))))
        published, last = tx.run(select(func.count(), func.max(events.c.cursor))).one()
        settled = (
            select(documents.c.id, documents.c.revision)
            .join(labellings)
            .where(labellings.c.status.in_(["accepted", "reviewed"]), labellings.c.source != "import")
        )
        unpublished = [row.id for row in tx.run(settled) if tuple(row) not in feed]
    return [
        *(f"{id} was decided {decided[id]} times" for id in sent if decided[id] != 1),
        # An audit that differs comes round again for its second look.
        *(
            f"{id} has {answered[id]} answers, not {n}"
            for id, n in Counter(reviewed).items()
            if answered[id] != n
        ),
        *(f"{id} is in the feed {times} times" for (id, _), times in feed.items() if times != 1),
        *(f"{id} is missing from the feed" for id in unpublished),
        *([] if published == (last or 0) else ["the feed has a gap"]),
    ]
