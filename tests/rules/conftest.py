from datetime import date
from types import SimpleNamespace

import pytest
import yaml

from doctriage_rules import compile_rules


@pytest.fixture(scope="session")
def document():
    def make(text="", title="", metadata=None, **_):
        return SimpleNamespace(title=title, text=text, metadata=metadata or {})

    return make


@pytest.fixture(scope="session")
def rule_file():
    return lambda *whens: yaml.safe_dump({"rules": [{"when": when, "assign": "x"} for when in whens]})


@pytest.fixture(scope="session")
def matches(document, rule_file):
    def run(when, text="", *, language="english", idf=None, **fields):
        rules = compile_rules(rule_file(when), language=language, idf=idf)
        return bool(rules.match(document(text, **fields), today=date.min))

    return run
