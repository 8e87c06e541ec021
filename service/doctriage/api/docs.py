"""The API's interactive documentation: Swagger UI from its Python package, under a strict policy."""

import secrets
from importlib.resources import files

from apiflask import APIBlueprint
from flask import Response

docs = APIBlueprint(
    "docs",
    __name__,
    static_folder=str(files("flask_swagger_ui") / "dist"),
    static_url_path="/api/assets",
    enable_openapi=False,
)

_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>doctriage API</title>
<link rel="icon" href="assets/favicon-32x32.png">
<link rel="stylesheet" href="assets/swagger-ui.css">
<main id="docs"></main>
<script src="assets/swagger-ui-bundle.js"></script>
<script nonce="NONCE">SwaggerUIBundle({url: "v1/openapi.json", dom_id: "#docs", validatorUrl: null});</script>
</html>
"""
# Swagger UI sets styles on elements, and draws its icons from data: addresses.
_POLICY = (
    "default-src 'self'; script-src 'self' 'nonce-NONCE'; style-src 'self' 'unsafe-inline'; "
    "img-src 'self' data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)


@docs.get("/api/docs")
def page() -> Response:
    nonce = secrets.token_urlsafe(16)
    policy = {"Content-Security-Policy": _POLICY.replace("NONCE", nonce)}
    return Response(_PAGE.replace("NONCE", nonce), headers=policy, mimetype="text/html")
