"""Routes for reviewing from a program of one's own."""

from flask import Response, jsonify
from pydantic import BaseModel, Field

from doctriage import claiming, reviewing
from doctriage.api.access import route, routes
from doctriage.api.shapes import DecisionOut, DocumentOut, Input, Serial, document_json
from doctriage.project import Project
from doctriage.roles import Actor
from doctriage.scheme import MAX_LABELS


class TaskOut(BaseModel):
    document: DocumentOut
    revision: int = Field(description="Send this back with the answer.")
    decision: DecisionOut | None = Field(description="Null for an item that is reviewed blind.")
    reason: str
    note: str
    shortlist: list[str] = Field(description="Likely labels. For a blind item, in no telling order.")
    leased_until: str


class AnswerIn(Input):
    labels: list[str] = Field(max_length=MAX_LABELS, description="An empty list means that none applies.")
    revision: Serial | None = None


@route("POST", "/reviews/claim", "review", "Reviews")
@routes.output(TaskOut)
@routes.doc(responses={204: "No item is free"})
def claim(project: Project, actor: Actor) -> Response:
    """Lease the next item, audits included"""
    if (task := claiming.claim(project, actor)) is None:
        return Response(status=204)
    shown = {
        "document": document_json(task.document),
        "decision": task.decision and task.decision.to_json(),
        "leased_until": task.leased_until.isoformat(),
    }
    return jsonify(vars(task) | shown)


@route("PUT", "/documents/<path:id>/labels", "review", "Reviews")
@routes.input(AnswerIn, arg_name="body")
@routes.output(DecisionOut)
def put_labels(project: Project, actor: Actor, id: str, body: AnswerIn) -> Response:
    """Record a person's answer and close the review

    409 if the revision is stale or someone else holds the lease. Correcting another person's answer needs the
    revision.
    """
    return jsonify(reviewing.answer(project, actor, id, body.labels, body.revision).to_json())
