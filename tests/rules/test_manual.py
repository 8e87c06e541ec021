import re
from pathlib import Path

import pytest

from doctriage_rules import check, compile_rules, limits

ROOT = Path(__file__).parents[2]
MANUAL = (ROOT / "docs/rules.md").read_text("utf-8")
FILES = {path.name: path.read_text("utf-8") for path in sorted((ROOT / "rules/examples").iterdir())}
FILES |= {f"manual-{n}": text for n, text in enumerate(re.findall(r"```yaml\n(.*?)```", MANUAL, re.DOTALL))}


@pytest.mark.parametrize("name", FILES)
def test_example_files_have_rules_and_no_problems(name):
    assert check(FILES[name]) == []
    assert compile_rules(FILES[name]).rules


def test_the_table_of_expressions_is_true(matches):
    rows = re.findall(r"^\| `(.+)` \| (.+) \| (.+) \|$", MANUAL, re.MULTILINE)
    assert rows
    for when, hit, miss in rows:
        assert (matches(when, hit), matches(when, miss)) == (True, False), when


def test_the_manual_states_every_limit():
    stated = set(re.findall(r"\d+(?:,\d{3})*", MANUAL.partition("## Limits")[2]))
    assert {f"{value:,.0f}" for name, value in vars(limits).items() if name.startswith("MAX_")} <= stated
