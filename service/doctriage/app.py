"""The application factory: the API and the pages in one Flask app."""

import logging
from importlib.metadata import version
from importlib.resources import files

from apiflask import APIFlask, HTTPError
from flask import Blueprint, request
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException

import doctriage_review_ui as pages
from doctriage import api
from doctriage.api import problems
from doctriage.service import Service

log = logging.getLogger(__name__)

MAX_REQUEST = 64 * 2**20


def create_app(service: Service) -> APIFlask:
    app = APIFlask(
        "doctriage",
        title="doctriage",
        version=version("doctriage"),
        spec_path="/api/v1/openapi.json",
        docs_path="/api/docs",
        docs_oauth2_redirect_path=None,
        static_folder=None,  # type: ignore[arg-type]
    )
    app.extensions["doctriage"] = service
    app.request_class = problems.ExplainingRequest
    app.config.update(MAX_CONTENT_LENGTH=MAX_REQUEST, OPENAPI_VERSION="3.1.0", AUTO_TAGS=False)
    app.json.sort_keys = False  # type: ignore[attr-defined]
    app.spec_processor(problems.document)
    _serve_swagger_ui(app)
    api.install(app)
    pages.install(app)
    for kind in (Exception, HTTPError, HTTPException):
        app.register_error_handler(kind, _show_error)
    return app


def _serve_swagger_ui(app: APIFlask) -> None:
    assets = str(files("flask_swagger_ui") / "dist")
    app.register_blueprint(
        Blueprint("swagger", __name__, static_folder=assets, static_url_path="/api/assets")
    )
    app.config.update(
        SWAGGER_UI_CSS="assets/swagger-ui.css",
        SWAGGER_UI_BUNDLE_JS="assets/swagger-ui-bundle.js",
        SWAGGER_UI_STANDALONE_PRESET_JS="assets/swagger-ui-standalone-preset.js",
        DOCS_FAVICON="assets/favicon-32x32.png",
    )


def _show_error(error: Exception) -> ResponseReturnValue:
    problem = problems.describe(error)
    if problem.status == 500:
        log.error("%s %s failed", request.method, request.endpoint, exc_info=error)
    if request.path.startswith("/api/") or request.accept_mimetypes.best != "text/html":
        return problem.response()
    return pages.error_page(problem.title, problem.detail), problem.status, dict(problem.headers)
