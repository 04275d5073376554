"""The base of every validated record: settings, and the metadata stored in scenes and checkpoints."""

from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from firenet.errors import FireNetError


class Record(BaseModel):
    """Immutable, and strict about unknown keys, so that a typing mistake is never ignored."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True, defer_build=True
    )


RecordType = TypeVar("RecordType", bound=Record)


def setting_names(record: type[BaseModel]) -> list[str]:
    """Every setting of a record and of the records inside it, dotted."""
    names = []
    for name, field in record.model_fields.items():
        inner = setting_names(type(field.default)) if isinstance(field.default, BaseModel) else []
        names += [f"{name}.{setting}" for setting in inner] or [name]
    return names


def validated(record: type[RecordType], values: Mapping[str, Any], source: str) -> RecordType:
    """The record, or one message that names `source` and every setting at fault."""
    try:
        return record.model_validate(values)
    except ValidationError as error:
        faults = []
        for fault in error.errors():
            key, message = ".".join(map(str, fault["loc"])), fault["msg"].removeprefix("Value error, ")
            if fault["type"] == "extra_forbidden":
                known = setting_names(record)
                close = [name for name in known if name.endswith(f".{key}")] or get_close_matches(key, known, 1)
                faults.append(f"unknown setting {key}" + (f" (did you mean {close[0]}?)" if close else ""))
            else:
                shown = "" if isinstance(fault["input"], Mapping) else f" is {fault['input']!r}"
                faults.append(f"{key}{shown}: {message}" if key else message)
        raise FireNetError(f"{source}: {'; '.join(faults)}") from error
