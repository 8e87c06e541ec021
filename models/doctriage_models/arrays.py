"""The array types that the compiled loops and the model file share."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]
Keys = NDArray[np.uint64]
Mask = NDArray[np.bool_]

_Function = TypeVar("_Function", bound=Callable[..., Any])


class Sparse(NamedTuple):
    """Compressed sparse rows. SciPy's class costs more to build than a document does to score."""

    starts: Integers
    columns: Integers
    values: Floats

    @classmethod
    def of(cls, matrix: Any) -> "Sparse":
        rows = matrix.tocsr()
        return cls(
            rows.indptr.astype(np.int64),
            rows.indices.astype(np.int32, copy=False),
            rows.data.astype(np.float32, copy=False),
        )

    def to_scipy(self, width: int) -> Any:
        from scipy.sparse import csr_matrix

        return csr_matrix((self.values, self.columns, self.starts), shape=(len(self.starts) - 1, width))


def compiled(function: _Function) -> _Function:
    """Compile with Numba. Its cache watches one file, so compiled code calls only its own module's."""
    from numba import njit

    return cast(_Function, njit(cache=True, nogil=True, error_model="numpy")(function))
