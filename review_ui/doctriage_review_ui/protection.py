"""Cookies, CSRF tokens and headers."""

from flask import Flask, Request, Response, request
from flask.sessions import SecureCookieSession, SecureCookieSessionInterface
from flask_wtf.csrf import validate_csrf
from werkzeug.exceptions import BadRequest, Forbidden
from wtforms import ValidationError

from doctriage.accounts import sessions, tokens

_SAFE_METHODS = ("GET", "HEAD", "OPTIONS")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class _Cookies(SecureCookieSessionInterface):
    """Bound to the scheme and the path prefix that the request came by."""

    def open_session(self, app: Flask, request: Request) -> SecureCookieSession | None:
        return None if request.path.startswith("/api/") else super().open_session(app, request)

    def get_cookie_secure(self, app: Flask) -> bool:
        return request.is_secure

    def get_cookie_path(self, app: Flask) -> str:
        return request.script_root or "/"


def install(app: Flask) -> None:
    app.secret_key = sessions.secret(app.extensions["doctriage"])
    app.session_interface = _Cookies()
    app.config.update(
        SESSION_COOKIE_NAME="doctriage",
        SESSION_COOKIE_SAMESITE="Lax",
        # A slow fetch would otherwise put back a cookie that a later request has changed.
        SESSION_REFRESH_EACH_REQUEST=False,
        PERMANENT_SESSION_LIFETIME=tokens.LIFETIMES["session"],
        WTF_CSRF_TIME_LIMIT=None,
    )
    app.after_request(_add_headers)


def refuse_other_sites() -> None:
    """Such a form comes without the cookie, so any answer that set a new one would sign the person out."""
    if request.method not in _SAFE_METHODS and request.headers.get("Sec-Fetch-Site") == "cross-site":
        raise Forbidden("This form was sent from another site, so nothing was changed.")


def check_csrf() -> None:
    if request.method in _SAFE_METHODS:
        return
    try:
        validate_csrf(request.headers.get("X-CSRFToken") or request.form.get("csrf_token"))
    except ValidationError:
        raise BadRequest("This page was out of date, so nothing was changed. Try again.") from None


def _add_headers(response: Response) -> Response:
    if not request.path.startswith("/api/"):
        for name, value in _HEADERS.items():
            response.headers.setdefault(name, value)
    return response
