"""SQLite is never given statistics, so its choice of index is checked by counting its steps."""

import pytest
from sqlalchemy import event

from doctriage import store
from doctriage.admin.configuration import configure
from doctriage.classify import classification
from doctriage.domain.documents import Document
from doctriage.domain.roles import OPERATOR
from doctriage.monitoring import monitor
from tests import world


@pytest.fixture
def steps(trained):
    steps, database = [], trained.service.database
    event.listen(
        database.engine, "connect", lambda raw, _: raw.set_progress_handler(lambda: steps.append(1), 10)
    )
    database.close()
    return steps


def test_a_request_takes_no_more_steps_as_documents_and_the_queue_grow(trained, api, steps):
    def cost_after(numbers):
        for make in (
            lambda n: world.story(f"clear-{n}", "grain"),
            lambda n: Document.create("zzz", title="q" * n),
        ):
            classification.classify(trained, [make(number) for number in numbers])
        monitor.monitor(trained)
        steps.clear()
        for number in numbers[:10]:
            api("POST", "/classify", json={"text": world.story(f"sent-{number}", "ship").text})
            api("POST", "/classify", json={"text": "y" * number})
            id = api("POST", "/reviews/claim").json["document"]["id"]
            assert api("PUT", f"/documents/{id}/labels", json={"labels": ["ship"]}).status_code == 200
            assert api("GET", f"/documents/{id}").status_code == 200
            assert api("GET", "/events?limit=5").status_code == 200
        return len(steps)

    few = cost_after(range(1, 50))
    assert 0 < cost_after(range(50, 1000)) < 1.5 * few


def test_the_answered_samples_are_found_without_reading_the_backlog(trained, api, steps):
    audited = configure(trained, OPERATOR, {"audit_rate": "1"})

    def cost_after(numbers):
        classification.classify(audited, [world.story(f"clear-{number}", "grain") for number in numbers])
        id = api("POST", "/reviews/claim").json["document"]["id"]
        api("PUT", f"/documents/{id}/labels", json={"labels": ["grain"]})
        steps.clear()
        with trained.read() as tx:
            assert store.live_record.sampled(tx, "audit", 1, answered=True)
        return len(steps)

    few = cost_after(range(50))
    assert 0 < cost_after(range(50, 1000)) < 1.5 * few
