from pathlib import Path

import pytest

REAL_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture
def real_data():
    """The folder of public data sets, for tests marked `realdata`."""
    if not REAL_DATA.is_dir():
        pytest.skip("../shared/data is absent")
    return REAL_DATA
