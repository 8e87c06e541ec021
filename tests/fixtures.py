"""A fresh doctriage for each test, and the doors into it."""

from random import Random

import pytest
from click.testing import CliRunner

from doctriage import keys
from doctriage.app import create_app
from doctriage.cli import main
from doctriage.deployment import Deployment
from doctriage.roles import OPERATOR
from doctriage.service import Service
from tests import world


@pytest.fixture
def clock():
    return world.Clock()


@pytest.fixture
def deployment(tmp_path):
    return Deployment(tmp_path / "home")


@pytest.fixture
def service(deployment, clock):
    service = Service(deployment, clock=clock, random=Random(0))
    yield service
    service.close()


@pytest.fixture
def project(service):
    return service.ensure_project("default")


@pytest.fixture
def trained(project):
    """A single-label project with a live model of `world.TOPICS`."""
    world.load(project, world.stories(120))
    assert world.train(project).state == "done"
    return project.refreshed()


@pytest.fixture
def app(service):
    return create_app(service)


@pytest.fixture
def api(app, project):
    """Calls a project route with a key of some role: api("POST", "/classify", json=…, role="client")."""
    secrets = {}

    def call(method, path, role="admin", **options):
        if role not in secrets:
            secrets[role] = keys.create(project, OPERATOR, role, role)
        headers = {"Authorization": f"Bearer {secrets[role]}"}
        return app.test_client().open(
            f"/api/v1/projects/default{path}", method=method, headers=headers, **options
        )

    return call


@pytest.fixture
def cli(deployment):
    """Runs the command line, and checks its exit status and that no traceback would show."""

    def run(*arguments, status=0, **options):
        result = CliRunner(env=deployment.environment()).invoke(
            main, [*map(str, arguments)], catch_exceptions=False, **options
        )
        assert result.exit_code == status, result.output
        return result

    return run
