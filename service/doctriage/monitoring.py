"""The routine look at a project."""

from collections import Counter
from datetime import date

from doctriage import retraining, store
from doctriage.project import Project
from doctriage_models import Progress


def monitor(project: Project, progress: Progress) -> None:
    tally(project)
    retraining.start_if_due(project, alarmed=False)
    with project.write() as tx:
        store.projects.update(tx, monitored_at=tx.now)


def tally(project: Project) -> int:
    """Add the decisions made since last time to the daily counts, and return how many there were."""
    tallied = 0
    while True:
        with project.read() as tx:
            mark = store.projects.get(tx).tallied
            new = store.decisions.after(tx, mark, 2000)
        if not new:
            return tallied
        counts = Counter[tuple[str, date, str]]()
        for past in new:
            day, decision = past.created_at.date(), past.decision
            if not past.again:
                counts["status", day, decision.status] += 1
                counts.update(("label", day, label) for label in decision.best_guess)
                counts.update(("rule", day, name) for name in {rule.name for rule in decision.rules})
            elif decision.status == "accepted":
                counts["released", day, "accepted"] += 1
        with project.write() as tx:
            if store.projects.get(tx).tallied == mark:
                store.tallies.add(tx, counts)
                store.projects.update(tx, tallied=new[-1].pk)
        tallied += len(new)
