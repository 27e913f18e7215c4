"""From pandas to the plain columns of a `Table`."""

import pandas as pd
from pandas.api.types import infer_dtype, is_object_dtype

from trackwatch.arrays import Array


def column_arrays(frame: pd.DataFrame) -> list[Array]:
    """Each column as numbers, or else as text in which a missing value is an empty string."""
    arrays = []
    for _, column in frame.items():
        if column.dtype.kind in "fiub":
            arrays.append(column.to_numpy())
        elif is_object_dtype(column) and infer_dtype(column) in ("boolean", "empty"):
            arrays.append(column.to_numpy(float))
        else:
            arrays.append(column.astype("string").to_numpy(object, na_value=""))
    return arrays
