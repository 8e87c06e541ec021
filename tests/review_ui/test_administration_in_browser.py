import pytest

from doctriage import accounts
from doctriage.accounts import people
from doctriage.accounts.identity import COMMAND_LINE

expect = pytest.importorskip("playwright.sync_api", reason="needs the `browser` extra").expect

PASSWORD = "correct horse battery"
MARKUP = "<img src=x onerror=alert(1)> قمح"


def choose_password(page):
    page.get_by_label("New password").fill(PASSWORD)
    page.get_by_label("The same again").fill(PASSWORD)
    page.get_by_role("button", name="Save and sign in").click()
    expect(page.locator(".me")).to_be_visible()


def test_a_new_installation_is_set_up_and_no_refusal_loses_what_was_typed(browse, server, service, axe):
    page = browse(role=None)
    page.goto(server.url + accounts.first_admin_link(service))
    axe(page)
    page.get_by_label("Name").fill("root")
    choose_password(page)

    page.goto("labels")
    page.get_by_role("button", name="New label").click()
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("Name").fill(MARKUP)
    dialog.get_by_label("Description").fill("Two\nlines")
    dialog.get_by_label("Parent").fill("missing")
    dialog.get_by_role("button", name="Create").click()
    expect(dialog.get_by_role("alert")).to_contain_text("There is no label 'missing'")
    expect(dialog.get_by_label("Description")).to_have_value("Two\nlines")
    axe(page)
    dialog.get_by_label("Parent").fill("")
    dialog.get_by_role("button", name="Create").click()
    page.get_by_role("link", name=MARKUP).click()

    page.get_by_label("Description").fill("Typed while signed out")
    page.get_by_label("The model may give").uncheck()
    page.context.clear_cookies()
    page.get_by_role("button", name="Save").click()
    for password in ("a wrong guess", PASSWORD):
        expect(page.get_by_role("alert")).to_contain_text("wrong" if password == PASSWORD else "signed out")
        page.get_by_label("Name").fill("root")
        page.get_by_label("Password").fill(password)
        page.get_by_role("button", name="Sign in").click()
    expect(page.get_by_label("Description")).to_have_value("Typed while signed out")
    axe(page)
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("status")).to_have_text("Saved.")
    label = service.project("default").scheme.require(MARKUP)
    assert (label.description, label.model_off) == ("Typed while signed out", True)

    page.goto("settings")
    page.get_by_label("language", exact=True).select_option("german")
    page.get_by_label("audit_rate", exact=True).fill("lots")
    page.get_by_role("button", name="Save the changes").click()
    expect(page.get_by_role("alert")).to_contain_text("audit_rate must be a share")
    expect(page.get_by_label("language", exact=True)).to_have_value("german")
    axe(page)

    page.goto("people")
    page.get_by_role("button", name="Add a person").click()
    dialog.get_by_label("Name").fill("ann")
    dialog.get_by_role("button", name="Add").click()
    link = page.locator("#secret").inner_text()
    page.emulate_media(color_scheme="dark")
    axe(page)
    for path in ("activity", "labels", "/projects", "/accounts", "/account"):
        page.goto(path)
        axe(page)

    page.goto(link)
    choose_password(page)
    assert [account.has_password for account in people.everyone(service, COMMAND_LINE)] == [True, True]
