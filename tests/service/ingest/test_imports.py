import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from doctriage import store
from doctriage.classify import classification
from doctriage.delivery import feed
from doctriage.domain.documents import Document
from doctriage.domain.roles import OPERATOR
from doctriage.domain.scheme import Label
from doctriage.errors import ForbiddenError, InvalidInputError
from doctriage.ingest import imports, surveys
from doctriage.jobs import runner
from doctriage.readers import BadRow, Row
from doctriage.review import answers
from doctriage.runtime.chunks import CHUNK
from doctriage_models import no_progress
from tests import world

MANY = 2 * CHUNK + 10


class PowerCutError(Exception):
    pass


def row(text, *labels, id=None, source=None):
    return Row(Document.create(text, id=id), labels or None, source, f"row {text}")


def cut_off_at(wanted):
    def progress(stage, done, total):
        if stage == wanted:
            raise PowerCutError

    return progress


def state_of(project):
    with project.read() as tx:
        changes = len(store.changes.latest(tx))
        return store.projects.get(tx), store.answers.labelled(tx), store.imports.latest(tx), changes


@pytest.mark.parametrize(
    "table", ["id,text,label\n1,oil,crude\n2,corn,grain\n", "text,label\noil,a\noil,b\noil,a\n"]
)
def test_importing_twice_changes_nothing_with_or_without_ids(cli, project, file, stored, table):
    assert "2 new" in cli("import", file("t.csv", table)).stdout
    before = stored(project), state_of(project)
    assert "Nothing changed" in cli("import", file("t.csv", table)).stdout
    assert (stored(project), state_of(project)) == before


def test_a_refused_first_import_leaves_no_home_behind(cli, deployment, file):
    result = cli("import", file("t.csv", "text,label\noil,crude\n,grain\ncorn,grain,x\n"), status=1)
    assert all(part in result.stderr for part in ("line 3", "line 4", "--skip-bad"))
    assert not deployment.home.exists()


def test_a_fault_in_the_last_file_stores_nothing_of_the_first(cli, project, file, stored):
    before = state_of(project)
    cli("import", file("a.csv", "text,label\noil,crude\n"), file("b.jsonl", '{"text": "cut'), status=1)
    assert (stored(project), state_of(project)) == ({}, before)
    assert not project.refreshed().scheme.labels


def test_skip_bad_takes_the_rest_and_lists_what_it_left(cli, project, file, stored):
    result = cli("import", "--skip-bad", file("t.csv", "id,text,label\n1,oil,crude\n2,,grain\n"))
    assert "Left out 1 bad row:\nt.csv line 3" in result.stdout
    assert list(stored(project)) == ["1"]


def test_a_dry_run_shows_the_first_rows_as_read_and_stores_nothing(cli, deployment, file):
    table = file("t.csv", "ID;Body;Tags;Desk\n007;oil up;crude|ship;energy\n008;corn;;farm\n")
    shown = " ".join(cli("import", "--dry-run", table).stdout.split())
    assert "id 007 labels crude | ship text oil up metadata {'Desk': 'energy'}" in shown
    assert "id 008 labels (not labelled yet)" in shown
    report = json.loads(cli("import", "--dry-run", "--json", table).stdout)
    assert [r["labels"] for r in report["first_rows"]] == [["crude", "ship"], None]
    assert not deployment.home.exists()


@pytest.mark.parametrize("dry_run", [[], ["--dry-run"]])
@pytest.mark.parametrize(("second", "cause"), [("1,corn,a", "taken by another"), ("1,oil,b", "other labels")])
def test_an_id_that_says_two_things_is_refused_with_both_lines(cli, file, dry_run, second, cause):
    message = cli("import", *dry_run, file("t.csv", f"id,text,label\n1,oil,a\n{second}\n"), status=1).stderr
    assert all(part in message for part in ("line 2", "line 3", cause))


def test_one_text_with_different_labels_keeps_both_and_says_so(cli, project, file, taught):
    result = cli("import", file("t.csv", "text,label\noil,a\noil,b\n"))
    assert "t.csv line 2 and t.csv line 3" in result.stdout
    assert [labels for _, _, labels, _, _ in taught(project)] == [["a"], ["b"]]


@settings(max_examples=60)
@given(
    st.lists(
        st.tuples(st.sampled_from([None, "1", "2"]), st.sampled_from("xy"), st.sampled_from(["", *"abc"]))
    )
)
def test_every_label_of_every_row_is_kept_or_its_row_is_named(cells):
    rows = [
        Row(Document.create(t, id=id), tuple(s) or None, None, f"<{n}>") for n, (id, t, s) in enumerate(cells)
    ]
    with surveys.for_import(rows, None) as read:
        kept, found = list(read.rows), read.survey
    assert len({r.document.id for r in kept}) == found.rows == len(rows) - found.bad - found.repeated
    pairs = {(r.document.text, *(r.labels or {}).get("labels", ())) for r in kept}
    for given_row in (r for r in rows if r.labels):
        named = any(line.startswith(given_row.place) for line in found.bad_rows)
        assert named or (given_row.document.text, *given_row.labels) in pairs


def test_a_later_import_corrects_an_import_but_never_a_reviewer(project, stored):
    world.load(
        project, [row("oil", "a", id="1"), row("corn", "a", id="2"), row("tea", "b", id="3", source="person")]
    )
    answers.answer(project.refreshed(), world.ANN, "1", ["b"])
    result = world.load(
        project, [row("oil!", "c", id="1"), row("corn", "c", id="2"), row("tea", "c", id="3")]
    )
    assert (result.updated, result.kept) == (1, 2)
    now = {id: (s.document.text, s.labels) for id, s in stored(project).items()}
    assert now == {"1": ("oil", ("b",)), "2": ("corn", ("c",)), "3": ("tea", ("b",))}


def test_a_row_without_labels_takes_none_away(project, stored):
    world.load(project, [row("oil", "a", id="1")])
    assert world.load(project, [row("oil", id="1")]).id is None
    assert stored(project)["1"].labels == ("a",)


def test_an_imported_label_closes_the_review_and_is_no_sample(project):
    classification.classify(project, [Document.create("oil", id="1")])
    world.load(project, [row("oil", "a", id="1")])
    with project.read() as tx:
        assert (store.queue.depth(tx), store.documents.by_id(tx, ["1"])["1"].sample) == (0, None)
    assert [(e["type"], e["labels"]) for e in feed.after(project, 0)] == [("reviewed", ["a"])]


def test_a_retired_label_does_not_turn_into_none_applies(project, stored):
    with project.write() as tx:
        store.labels.save(tx, [Label("old", retired=True)])
    assert world.load(project, [row("oil", "old", id="1")]).survey.with_retired == 1
    assert stored(project)["1"].status == "unlabelled"


def test_the_first_import_sets_the_mode_and_later_ones_keep_to_it(project):
    first = world.load(project, [row("oil", "a")])
    assert first.settings == {"mode": "single", "allow_empty": "false"}
    assert "single (one label each) and allow_empty to false (a label is required)" in first.summary()[0]
    with pytest.raises(InvalidInputError, match="mode is single"):
        world.load(project, [row("corn", "a", "b")])


def test_only_an_editor_imports(project):
    with pytest.raises(ForbiddenError):
        imports.import_rows(project, world.ANN, "t", [row("oil")], no_progress)


@pytest.mark.both_engines
def test_classification_goes_on_during_an_import_whose_labels_appear_all_at_once(project, taught):
    seen = []

    def meanwhile(stage, done, total):
        classification.classify(project, [Document.create(f"{stage} {len(seen)}")])
        seen.append(len(taught(project)))

    imports.import_rows(project, OPERATOR, "t", world.stories(MANY), meanwhile)
    assert seen == [0] * 6 + [MANY]


def test_an_import_that_fails_before_it_commits_leaves_nothing(project, stored):
    before = state_of(project)
    with pytest.raises(PowerCutError):
        imports.import_rows(project, OPERATOR, "t", world.stories(MANY), cut_off_at("Preparing"))
    with pytest.raises(InvalidInputError):
        world.load(project, [*world.stories(MANY), BadRow("the end", "It is cut short.")])
    assert (stored(project), state_of(project)) == ({}, before)
    with project.read() as tx:
        assert store.imports.in_state(tx, ["staging"]) == []


def test_a_job_carries_through_an_import_that_was_cut_short(project, service, clock, taught):
    with pytest.raises(PowerCutError):
        imports.import_rows(project, OPERATOR, "t", world.stories(MANY), cut_off_at("Storing"))
    assert taught(project) == []
    clock.advance(minutes=2)
    runner.run_due(service)
    assert len(taught(project)) == MANY
    with project.read() as tx:
        assert [(entry.detail, entry.documents) for entry in store.actions.latest(tx)] == [("t", MANY)]


def test_an_import_that_was_cut_short_does_not_overwrite_the_next(project, service, clock, stored):
    rows = world.stories(MANY)
    with pytest.raises(PowerCutError):
        imports.import_rows(project, OPERATOR, "t", rows, cut_off_at("Storing"))
    world.load(project, [row("mended", "ship", id=rows[-1].document.id)])
    clock.advance(minutes=2)
    runner.run_due(service)
    assert stored(project)[rows[-1].document.id].document.text == "mended"


def test_classify_with_store_keeps_nothing_of_a_file_with_a_bad_row(cli, project, file, stored):
    inbox = file("in.jsonl", [*({"text": f"story {n}"} for n in range(CHUNK + 1)), {"text": ["?"]}])
    result = cli("classify", "--store", inbox, status=1)
    assert f"line {CHUNK + 2}" in result.stderr
    assert (result.stdout, stored(project)) == ("", {})
    assert len(cli("classify", "--store", "--skip-bad", inbox).stdout.splitlines()) == CHUNK + 1
    assert len(stored(project)) == CHUNK + 1


def test_classify_answers_every_row_in_order_and_stores_nothing(cli, project, stored):
    lines = "".join(f'{{"id": "{id}", "text": "oil", "labels": ["x"]}}\n' for id in "bab")
    decisions = map(json.loads, cli("classify", "-", input=lines).stdout.splitlines())
    assert [(d["id"], d["labels"]) for d in decisions] == [("b", []), ("a", []), ("b", [])]
    assert stored(project) == {}
