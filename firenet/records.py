"""The base of every validated record: settings, and the metadata stored in scenes and checkpoints."""

from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from firenet.errors import FireNetError


class Record(BaseModel):
    """Immutable, and strict about unknown keys, so that a typing mistake is never ignored."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True, defer_build=True
    )

    @classmethod
    def further_settings(cls) -> list[str]:
        """Those that are not declared as fields."""
        return []


RecordType = TypeVar("RecordType", bound=Record)


def setting_names(record: type[Record]) -> list[str]:
    """Every setting of a record and of the records inside it, dotted."""
    names = record.further_settings()
    for name, field in record.model_fields.items():
        is_group = isinstance(field.annotation, type) and issubclass(field.annotation, Record)
        names += [f"{name}.{inner}" for inner in setting_names(field.annotation)] if is_group else [name]  # type: ignore[arg-type]
    return names


def unknown_setting(key: str, known: Sequence[str]) -> str:
    close = [name for name in known if name.endswith(f".{key}")] or get_close_matches(key, known, 1)
    return f"unknown setting {key}" + (f" (did you mean {close[0]}?)" if close else "")


def validated(record: type[RecordType], values: Mapping[str, Any], source: str) -> RecordType:
    """The record, or one message that names `source` and every setting at fault."""
    try:
        return record.model_validate(values)
    except ValidationError as error:
        faults = []
        for fault in error.errors():
            key, message = ".".join(map(str, fault["loc"])), fault["msg"].removeprefix("Value error, ")
            if fault["type"] == "extra_forbidden":
                faults.append(unknown_setting(key, setting_names(record)))
            else:
                shown = "" if isinstance(fault["input"], Mapping) else f" is {fault['input']!r}"
                faults.append(f"{key}{shown}: {message}" if key else message)
        raise FireNetError(f"{source}: {'; '.join(faults)}") from error
