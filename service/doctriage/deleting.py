"""Deleting."""

from doctriage.project import Project
from doctriage_models import Progress


def tidy(project: Project, progress: Progress) -> None:
    pass
