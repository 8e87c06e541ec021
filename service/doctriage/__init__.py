"""Labels the documents it is sure about and sends the rest to people."""

from typing import TYPE_CHECKING

from doctriage.errors import DoctriageError

if TYPE_CHECKING:
    from doctriage.classifier import Classifier
else:

    def __getattr__(name):
        # Classifier brings in NumPy and Numba, which `doctriage --help` should not wait for.
        if name == "Classifier":
            from doctriage.classifier import Classifier

            return Classifier
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


__all__ = ["Classifier", "DoctriageError"]
