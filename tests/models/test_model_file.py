import io
import subprocess
import sys

import numpy as np
import pytest

from doctriage_models import Model, ModelError, archive


def test_a_model_file_is_plain_arrays_and_saves_again_unchanged(trained):
    data = trained.model.to_bytes()
    with np.load(io.BytesIO(data), allow_pickle=False) as arrays:
        assert len(arrays["bias"]) == 3
    assert Model.from_bytes(data).to_bytes() == data


def test_any_changed_or_missing_byte_is_noticed(trained):
    data = trained.model.to_bytes()
    for at in range(0, len(data), 211):
        for damaged in (data[:at], data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]):
            with pytest.raises(ModelError, match="damaged"):
                Model.from_bytes(damaged)


def test_arrays_that_do_not_fit_each_other_are_refused(trained):
    with archive.unpacked("model", trained.model.to_bytes()) as (manifest, arrays):
        changes = [{name: array[:-1]} for name, array in arrays.items() if len(array)]
        changes.append({"weights.columns": arrays["weights.columns"] + 3})
    for change in changes:
        with pytest.raises(ModelError, match="does not fit"):
            Model.from_bytes(archive.pack("model", manifest, {**arrays, **change}))


def test_a_newer_format_asks_for_an_upgrade():
    with pytest.raises(ModelError, match="Upgrade doctriage"):
        Model.from_bytes(archive.pack("model", {"format": archive.FORMAT + 1}, {}))


def test_serving_never_imports_scikit_learn(trained):
    script = """
import sys, doctriage_models as models
assert "numba" not in sys.modules
model = models.Model.from_bytes(sys.stdin.buffer.read())
document = models.Example("", "wheat harvest", frozenset())
model.explain(document, model.labels)
print(model.labels[model.score([document]).scores.argmax()], "sklearn" in sys.modules)
"""
    run = subprocess.run(
        [sys.executable, "-c", script], input=trained.model.to_bytes(), capture_output=True, check=True
    )
    assert run.stdout.split() == [b"farming", b"False"]
