"""The yardstick for HTTP: a Flask route that reads a JSON body and answers with a small one."""

from flask import Flask, request

app = Flask(__name__)


@app.post("/")
def echo() -> dict[str, str]:
    return {"id": request.get_json()["id"]}
