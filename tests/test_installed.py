"""The built wheel, away from the checkout."""

import json
import re
import shlex
import subprocess
import sys
import zipfile

import requests

from doctriage.runtime.deployment import Deployment
from tests.conftest import ROOT
from tests.processes import serving, wait_for


def test_the_demo_runs_from_the_wheel_and_its_link_and_curl_line_work(tmp_path, monkeypatch):
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site := tmp_path / "site")
    monkeypatch.setenv("PYTHONPATH", str(site))
    monkeypatch.chdir(tmp_path)
    where = [sys.executable, "-c", "import doctriage; print(doctriage.__file__)"]
    assert subprocess.run(where, capture_output=True, text=True, check=True).stdout.startswith(str(site))

    with serving(Deployment(tmp_path / "unused"), command="demo") as server, requests.Session() as browser:
        printed = wait_for(lambda: "Ctrl-C" in (log := server.log.read_text()) and log, "the demo's welcome")
        _, url, _, key, _, _, _, body = shlex.split(re.search(r"curl .*", printed)[0])
        decision = requests.post(
            url, json=json.loads(body), headers=dict([key.split(": ")]), timeout=120
        ).json()
        assert decision["best_guess"]
        assert json.loads(body)["text"].endswith(
            "Ferrovane’s acquisition of rival steel maker Brackwater after it agreed to sell one mill"
        )
        desk = browser.get(re.search(r"http://\S+", printed)[0], headers={"Accept": "text/html"}, timeout=120)
        assert desk.url.endswith("/projects/default/review")
        dashboard = browser.get(f"{server.url}/projects/default/", timeout=120).text
        assert "The promise is being kept" in dashboard
        assert "is simulated" in dashboard
        assert "The documents are changing" not in dashboard
        assert browser.get(f"{server.url}/static/style.css", timeout=120).ok
    assert int(re.search(r"(\d+) wait for review", printed)[1]) >= 5
    assert not (tmp_path / "unused").exists()


def test_help_imports_nothing_heavy():
    script = "import sys, doctriage.cli as c; c.main(['--help'], standalone_mode=False); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout.split()
    assert not {"numpy", "sqlalchemy", "flask", "sklearn"} & set(loaded)
