"""What every section of the configuration has in common."""

from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationInfo


def _beside_config(path: Path, info: ValidationInfo) -> Path:
    folder: Path = (info.context or {}).get("folder", Path())
    return folder / path.expanduser()


ConfigPath = Annotated[Path, AfterValidator(_beside_config)]
"""A path relative to the config file, whose folder is the validation context's `folder`."""


class Section(BaseModel):
    """A group of settings that refuses unknown keys. Areas may be named by bare numbers."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)
