"""The desk and the queue when hands slip, sign-ins lapse and several things are open on one document."""

import re
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
import requests

from doctriage import store
from doctriage.accounts import identity, tokens
from doctriage.admin.configuration import configure
from doctriage.classify import classification
from doctriage.domain.documents import Document
from doctriage.domain.roles import OPERATOR
from doctriage.review import answers, claims, queue_list, reopening
from doctriage.review.history import history
from doctriage.store.queue import Filter
from tests import processes, world
from tests.processes import wait_for
from tests.review_ui.at_the_desk import ALL_AUDITED, ALL_TO_REVIEW, answer_to, expect, pick, showing

PASSWORD = "correct horse battery"
# In one task, as a key that bounces would.
TWICE = """key => {
  for (const _ of [1, 2]) document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
}"""


def arrive(project, settings, ids):
    project = configure(project, OPERATOR, settings)
    classification.classify(project, [world.story(id, "grain") for id in ids])
    return project


def answerers(project, id):
    return [step.author for step in history(project, OPERATOR, id) if step.action.startswith("answered")]


def test_a_second_look_takes_one_key_and_never_says_whose_the_answers_are(trained, browse, axe):
    project = arrive(trained, ALL_AUDITED, "abc")
    page = browse("bob")
    for id, labels in {"a": ["ship"], "b": [], "c": ["ship"]}.items():
        answers.answer(project, world.ANN, id, labels)
    page.goto("review")
    showing(page, "a")
    axe(page)
    offered = page.locator(".choice span").all_inner_texts()
    assert sorted(offered) == ["grain", "ship"]
    assert "ann" not in page.locator("main").inner_text()
    page.evaluate(TWICE, str(offered.index("grain") + 1))
    showing(page, "b")
    page.get_by_role("button", name="No label").click()
    showing(page, "c")
    pick(page, "jobs")
    page.keyboard.press("Enter")
    expect(page.locator("#counts")).to_contain_text("3 done")
    assert [answer_to(project, id) for id in "abc"] == [("grain",), (), ("ship",)]
    assert sorted(claims.claim(project, world.EVE).choices) == [("grain",), ("jobs",), ("ship",)]


def test_a_flag_a_note_and_a_dispute_outlast_each_other_and_an_undo(trained, browse):
    project = arrive(trained, ALL_AUDITED, "a")
    ann, eve = browse(), browse("eve", "editor")
    eve.goto("documents/a")
    eve.get_by_label("A note for the reviewer").fill("Surely ship?")
    eve.get_by_role("button", name="Send to review").click()
    expect(eve.get_by_text("A blind check comes first")).to_be_visible()
    reopening.flag(project, world.BOB, "a", "Torn page")
    eve.goto("queue?reason=flagged")
    expect(eve.locator("tbody")).to_contain_text("bob: Torn page")
    assert eve.get_by_role("checkbox").count() == 0
    eve.get_by_role("link", name="Review these").click()
    for is_undone in (True, False):
        showing(eve, "a")
        expect(eve.locator("#question .notice")).to_have_text(["eve: Surely ship?", "bob: Torn page"])
        pick(eve, "grain")
        eve.keyboard.press("Enter")
        expect(eve.get_by_text("Nothing that matches")).to_be_visible()
        if is_undone:
            eve.keyboard.press("u")

    ann.goto("documents/a")
    expect(ann.get_by_text("These labels are from an editor")).to_be_visible()
    ann.get_by_label("Label", exact=True).fill("jobs")
    answers.answer(project, world.EVE, "a", ["crude"], claims.look_up(project, world.EVE, "a").revision)
    ann.keyboard.press("Enter")
    expect(ann.get_by_role("alert")).to_contain_text("Someone has answered since")
    expect(ann.get_by_label("Label", exact=True)).to_have_value("jobs")
    ann.get_by_role("button", name="Save as my answer").click()
    expect(ann.get_by_role("status")).to_contain_text("an editor will choose")
    assert answer_to(project, "a") == ("crude",)
    eve.goto("review")
    expect(eve.locator(".choice span")).to_have_text(["crude", "jobs"])


def test_on_a_phone_the_desk_records_only_what_was_seen_and_meant(trained, browse, axe):
    project = arrive(trained, ALL_TO_REVIEW, "abc")
    classification.classify(project, [Document.create("wheat harvest " * 500, id="long")])
    page = browse(viewport={"width": 360, "height": 640})
    page.goto("review")
    showing(page, "a")
    wait_for(lambda: queue_list.standing(project, OPERATOR).held_by_others == 2, "the next")
    page.evaluate(TWICE, "Enter")
    showing(page, "b")
    page.keyboard.press("s")
    showing(page, "c")
    page.keyboard.press("u")
    showing(page, "b")
    assert answer_to(project, "a") == ("grain",)

    with project.write() as tx:
        store.labels.ensure(tx, ["card_arrival", *(f"card_{n}" for n in range(10))])
    page.get_by_role("button", name="Confirm grain").dblclick(delay=20)
    showing(page, "c")
    page.keyboard.press("f")
    page.keyboard.type("Odd\n")
    showing(page, "long")
    expect(page.get_by_role("button", name="Confirm")).to_be_in_viewport(ratio=1)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    axe(page)
    page.keyboard.press("u")
    showing(page, "c")
    for typed, found in [("card", "3 more"), ("zebra", "No label matches"), ("card arrival", "card_arrival")]:
        page.get_by_label("Find a label").fill(typed)
        expect(page.locator(".finder")).to_contain_text(found)
    page.keyboard.press("Escape")
    page.keyboard.press("f")
    expect(page.get_by_label("What should they look at?")).to_have_value("Odd")
    assert [answerers(project, id) for id in "abc"] == [["ann"], ["ann"], []]


def test_an_answer_waits_for_its_author_through_a_hang_an_expiry_and_a_colleague(trained, server, browse):
    project = arrive(trained, ALL_TO_REVIEW, "a")
    page, hung = browse(), []
    with project.write() as tx:
        store.users.set_role(tx, store.users.add(tx, "bob", admin=False), "reviewer")
        store.users.add(tx, "stranger", admin=False)
        for name in ("ann", "bob", "stranger"):
            store.users.update(tx, store.users.find(tx, name), password=identity.hash_password(PASSWORD))

    def sign_in(name):
        page.context.clear_cookies()
        with page.context.new_page() as tab:
            tab.goto(f"{server.url}/sign-in?next=/account")
            tab.get_by_label("Name").fill(name)
            tab.get_by_label("Password").fill(PASSWORD)
            tab.keyboard.press("Enter")
            tab.wait_for_url(f"{server.url}/account")
        page.evaluate("dispatchEvent(new Event('focus'))")

    page.goto("review")
    showing(page, "a")
    page.route("**/review/answer", lambda route: hung.append(route), times=1)
    page.keyboard.press("Enter")
    notices = page.locator("#notices")
    expect(notices).to_contain_text("slow to answer")
    expect(page.locator("#counts")).to_contain_text("0 done · 1 not sent")
    expect(page.get_by_text("Waiting for the next document")).to_be_visible()

    with project.write() as tx:
        tx.run(store.users.tokens.update().values(expires_at=tx.now))
    hung[0].continue_()
    expect(notices).to_contain_text("You are signed out")
    sign_in("bob")
    expect(notices).to_contain_text("bob is signed in")
    sign_in("stranger")
    expect(notices).not_to_contain_text("bob")
    expect(notices).to_contain_text("until ann signs in again")
    assert answerers(project, "a") == []
    sign_in("ann")
    expect(page.locator("#counts")).to_contain_text("1 done")
    expect(notices).to_be_hidden()
    assert answerers(project, "a") == ["ann"]


@pytest.mark.parametrize("comes_back", ["while on screen", "once answered"])
def test_a_document_comes_up_once_though_its_lease_was_let_go(trained, browse, comes_back):
    arrive(trained, ALL_TO_REVIEW, "abc")
    page = browse("bob")
    with page.expect_response(lambda got: got.url.endswith("/claim") and got.request.post_data_json["ids"]):
        page.goto("review")
    showing(page, "a")
    # A renewal would put things right, but only after a minute.
    page.route("**/renew", lambda route: route.abort())
    # As when the same desk is closed in another tab.
    with page.expect_response("**/release"):
        page.evaluate("dispatchEvent(new Event('pagehide'))")
    slow = []
    page.route("**/claim", lambda route: slow.append(route), times=1)
    page.keyboard.press("Enter")
    showing(page, "b")
    wait_for(lambda: page.wait_for_timeout(10) or slow, "the claim")
    if comes_back == "once answered":
        page.keyboard.press("Enter")
    with page.expect_response(lambda got: got.url.endswith("/claim") and got.json()["item"]["id"] == "c"):
        slow[0].continue_()
    if comes_back == "while on screen":
        page.keyboard.press("Enter")
    showing(page, "c")
    page.keyboard.press("Enter")
    expect(page.locator("#finished")).to_be_visible()


def test_a_sign_in_ends_when_its_time_is_up(project, signed_in, clock):
    ann, claim = signed_in("reviewer"), "/projects/default/review/claim"
    clock.now += tokens.LIFETIMES["session"] - timedelta(minutes=1)
    assert ann.post(claim, json={}).status_code == 200
    clock.advance(minutes=2)
    assert ann.post(claim, json={}).status_code == 401


def test_the_queue_says_what_it_lists_and_confirming_many_can_be_undone(trained, browse):
    project = arrive(trained, ALL_TO_REVIEW, "ab")
    classification.classify(project, [world.story("c", "ship")])
    page = browse("eve", "editor", viewport={"width": 360, "height": 640})
    page.goto("review?label=grian")
    expect(page.get_by_role("alert")).to_contain_text("Did you mean 'grain'?")
    expect(page.get_by_label("Label", exact=True)).to_have_value("grian")
    page.goto("queue?label=grain&reason=uncertain")
    total = len(queue_list.page(project, world.EVE, Filter(["grain"], "uncertain")))
    expect(page.locator(".page-head")).to_contain_text(f"{total} documents waiting under this filter")
    assert page.get_by_text("Next page").count() == 0
    assert page.locator(".table-card").evaluate("card => card.scrollWidth <= card.clientWidth")
    page.get_by_label("Tick all").check()
    page.get_by_role("button", name="Confirm the ticked").click()
    page.get_by_role("dialog").get_by_role("button", name="Confirm the ticked").click()
    expect(page.get_by_text(f"Confirmed {total} documents")).to_be_visible()
    page.get_by_role("button", name="Undo").click()
    page.get_by_role("dialog").get_by_role("button", name="Undo").click()
    wait_for(lambda: queue_list.count(project, world.EVE, Filter()) == 3, "the undo")


def test_a_full_last_page_offers_no_next_and_a_reviewer_is_not_told_of_editors_items(trained, signed_in):
    project = arrive(trained, ALL_TO_REVIEW, map(str, range(queue_list.PAGE + 1)))
    reopening.flag(project, world.ANN, "0", "Odd")
    for role, total in [("reviewer", 50), ("editor", 51)]:
        text = signed_in(role).get("/projects/default/queue").text
        assert f"{total} documents waiting" in text
        assert ("Next page" in text) == (total > queue_list.PAGE)


def test_queueing_again_from_the_quality_page_can_be_undone(trained, signed_in):
    eve = signed_in("editor")
    page = eve.post("/projects/default/quality", data={"item": ["train-0"]}, follow_redirects=True).text
    assert queue_list.count(trained, world.EVE, Filter(reason="reopened")) == 1
    eve.post(re.search(r'action="([^"]+/undo)"', page)[1])
    view = claims.look_up(trained, world.EVE, "train-0")
    assert (view.decision.decision.status, view.waits_as, view.concerns.notes) == ("reviewed", None, [])


@pytest.mark.parametrize("engine", ["postgresql"])
def test_reviewers_at_once_on_two_workers_answer_and_check_each_document_once(
    trained, deployment, signed_in, clock
):
    clock.now = datetime.now(UTC)
    ids = [str(n) for n in range(12)]
    project = arrive(trained, ALL_TO_REVIEW | {"second_review_rate": "1"}, ids)
    clients = {name: signed_in("reviewer", name) for name in ("ann", "bob", "cy", "di")}

    def work(client):
        cookies = {"doctriage": client.get_cookie("doctriage").value}
        options = {"cookies": cookies, "headers": {"X-CSRFToken": client.csrf_token}, "timeout": 120}
        desk = f"{server.url}/projects/default/review"
        while item := requests.post(f"{desk}/claim", json={}, **options).json()["item"]:
            said = {"id": item["id"], "revision": item["revision"]}
            said["answers"] = [{"field": 0, "labels": ["grain"], "seen": item["questions"][0]["seen"]}]
            sent = [retries.submit(requests.post, f"{desk}/answer", json=said, **options) for _ in range(2)]
            assert [reply.result().json() for reply in sent] == [{"disputed": []}] * 2

    with (
        processes.serving(deployment, "--workers", 2) as server,
        ThreadPoolExecutor(8) as retries,
        ThreadPoolExecutor(4) as pool,
    ):
        for _ in range(2):
            list(pool.map(work, clients.values()))
    assert queue_list.standing(project, OPERATOR).waiting == 0
    for id in ids:
        first, second = history(project, OPERATOR, id)[2:]
        assert (first.action, second.action) == ("answered it", "gave a second review")
        assert first.author != second.author
