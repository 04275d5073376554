"""The terms' weights, and how the terms are balanced. Each is divided by its running size before it is weighted."""

from typing import Any

from pydantic import ConfigDict, Field, NonNegativeFloat, model_validator

from firenet.losses.context import LossOptions
from firenet.losses.terms import LOSS_TERMS
from firenet.records import unknown_setting


class LossSettings(LossOptions):
    """Every loss term's name is a setting too, which holds its weight."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, NonNegativeFloat] = Field(init=False)

    @classmethod
    def further_settings(cls) -> list[str]:
        return list(LOSS_TERMS.registered)

    @model_validator(mode="before")
    @classmethod
    def _add_weights(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        for name in values.keys() - cls.model_fields.keys():
            if name not in LOSS_TERMS:
                known = [f"loss.{setting}" for setting in (*LOSS_TERMS.names(), *cls.model_fields)]
                raise ValueError(f"{unknown_setting(f'loss.{name}', known)}. A term of your own needs register_loss")
        return {name: LOSS_TERMS[name].weight for name in LOSS_TERMS.registered} | values

    @property
    def weights(self) -> dict[str, float]:
        """Of the terms that count, by name."""
        return {name: weight for name, weight in self.__pydantic_extra__.items() if weight}
