"""The pages: server-rendered, behind a sign-in, with no script or style from anywhere else."""

import pkgutil
from importlib import import_module
from pathlib import Path

from flask import Flask, render_template, send_from_directory

from doctriage_review_ui import access, layout, pages, protection

_STATIC = Path(__file__).parent / "static"

_ERROR_TITLES = {403: "Not allowed", 404: "Not found", 500: "Something went wrong", 503: "Not available now"}


def install(app: Flask) -> None:
    for module in pkgutil.iter_modules(pages.__path__):
        import_module(f"{pages.__name__}.{module.name}")
    app.add_url_rule(
        "/static/<path:filename>", "static", lambda filename: send_from_directory(_STATIC, filename)
    )
    app.register_blueprint(access.site)
    app.register_blueprint(access.pages)
    protection.install(app)
    layout.install(app)


def error_page(status: int, detail: str) -> str:
    title = _ERROR_TITLES.get(status, "That did not work")
    return render_template("error.html", title=title, detail=detail)
