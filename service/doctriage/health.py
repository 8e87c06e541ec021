"""What is wrong right now, for the pages and for `doctor`."""

from dataclasses import dataclass
from datetime import timedelta

from doctriage import figures, store
from doctriage.project import Project

_SILENCE = timedelta(minutes=1)


@dataclass(frozen=True)
class Finding:
    code: str
    message: str


def findings(project: Project) -> list[Finding]:
    with project.read() as tx:
        row, alarms = store.projects.get(tx), store.alarms.standing(tx)
        training = store.jobs.latest(tx, ["train"])
    found = [Finding(alarm.code, alarm.message) for alarm in alarms]
    if (silence := tx.now - (row.monitored_at or row.created_at)) > _SILENCE:
        fix = (
            "`doctriage worker` and `doctriage beat`"
            if project.service.deployment.redis_url
            else "`doctriage serve`"
        )
        found.append(Finding("no_worker", f"No worker has run for {figures.duration(silence)}. Start {fix}."))
    for job in training:
        if job.error:
            then = "It will be tried again." if job.finished_at is None else "The live model is unchanged."
            found.append(Finding("training_failed", f"The last training run failed: {job.error} {then}"))
        elif job.finished_at is None and tx.now - job.due_at > _SILENCE:
            found.append(Finding("no_trainer", "A training run is waiting, but no worker is taking it."))
    return found
