"""The checks on work done elsewhere: the ablation table (8) and the measured cost (9)."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from pydantic import ConfigDict, Field, NonNegativeFloat, PositiveFloat, PositiveInt, TypeAdapter, ValidationError

from firenet.errors import FireNetError
from firenet.evaluation.verdicts import Check, Metric
from firenet.records import Record

_Parsed = TypeVar("_Parsed")
AblationLike = Sequence[Mapping[str, Any]] | Path | str
CostLike = Mapping[str, Any] | Path | str


class AblationRow(Record):
    """One training run. A ratio is None where its rollout gave no number."""

    model_config = ConfigDict(extra="ignore", allow_inf_nan=True)

    conservation: NonNegativeFloat = Field(alias="loss.conservation")
    seed: int
    heat_released_ratio: float | None
    house_dose_ratio: float | None
    time_above_40_ratio: float | None


class Cost(Record):
    """What `firenet bench --json` measured."""

    model_config = ConfigDict(extra="ignore")

    device: str
    corners: PositiveInt
    rollout_step_s: PositiveFloat | None = None
    training_step_s: PositiveFloat | None = None
    window_peak_memory_gib: PositiveFloat | None = None


def _load(source: Any, adapter: TypeAdapter[_Parsed], what: str) -> _Parsed:
    is_file = isinstance(source, Path | str)
    try:
        return adapter.validate_json(Path(source).read_bytes()) if is_file else adapter.validate_python(source)
    except OSError as error:
        raise FireNetError(f"Cannot read {source}: {error.strerror}. Give the JSON file of {what}.") from error
    except ValidationError as error:
        first = error.errors()[0]
        cause = ": ".join([*map(str, first["loc"]), first["msg"]])
        raise FireNetError(
            f"{source if is_file else 'The value given'} is not {what} ({cause}). See docs/evaluation.md for its keys."
        ) from error


def ablation_check(source: AblationLike | None) -> Check:
    title = "Conservation ablation"
    if source is None:
        return Check("8", title, note="Needs the ablation table: pass --ablation.")
    rows = _load(source, TypeAdapter(list[AblationRow]), "an ablation table")
    metrics = [
        Metric(f"Seeds run with the penalty {arm}", len(seeds), low=2, spec="d")
        for arm, is_on in (("off", False), ("on", True))
        for seeds in [{row.seed for row in rows if (row.conservation > 0) == is_on}]
    ]
    for row in sorted(rows, key=lambda row: (row.conservation, row.seed)):
        heat, dose, above = np.array([row.heat_released_ratio, row.house_dose_ratio, row.time_above_40_ratio], float)
        label = f"Heat released, weight {row.conservation:g}, seed {row.seed}"
        metrics.append(Metric(label, float(heat), note=f"dose {dose:.3f}, time above {above:.3f}"))
    return Check("8", title, tuple(metrics))


def cost_check(source: CostLike | None) -> Check:
    if source is None:
        return Check("9", "Cost", note="Needs the measured cost: pass --cost.")
    cost = _load(source, TypeAdapter(Cost), "a record of cost")
    estimates = "estimated for the full network: 19 on a median production scene, 37 on the largest"
    metrics = (
        Metric("Peak memory of a training window, GiB", cost.window_peak_memory_gib, note=estimates, spec=".3g"),
        Metric("Rollout step, s", cost.rollout_step_s, spec=".3g"),
        Metric("Training step, s", cost.training_step_s, spec=".3g"),
    )
    return Check("9", "Cost", metrics, note=f"On {cost.device}, with {cost.corners:,} corners.")
