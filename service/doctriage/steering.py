"""The automatic threshold."""

import math
from dataclasses import replace

import numpy as np

from doctriage import store
from doctriage.project import Project
from doctriage.training_set import Provenance
from doctriage_models import Record, choose_threshold


def held_out_records(project: Project, provenance: Provenance) -> list[Record]:
    """The cross-validation and, if the documents have dates, the check forward in time."""
    how = {"calibrated": project.settings["calibration"], "allow_empty": project.settings["allow_empty"]}
    records = [provenance.held_out.record(**how), provenance.held_out.forward_record(**how)]
    labelled = np.arange(len(provenance.represents))
    taken = [record.take(labelled) for record in records if record is not None]
    return [replace(record, weight=record.weight * provenance.represents) for record in taken]


def steer(project: Project, cause: str | None = None) -> None:
    if (provenance := Provenance.of_live_model(project)) is None:
        return
    threshold = max(choose_threshold(r, project.settings.aim) for r in held_out_records(project, provenance))
    if threshold != project.automatic_threshold:
        with project.write() as tx:
            store.thresholds.move(tx, None if math.isinf(threshold) else threshold, cause or "")
