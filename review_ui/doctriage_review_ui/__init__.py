"""The pages."""

from flask import Flask
from markupsafe import escape


def install(app: Flask) -> None:
    pass


def error_page(title: str, detail: str) -> str:
    return escape(detail)
