"""What-if studies: one lot under many winds or edits, reduced to what the house receives."""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import product
from typing import Any, cast

from firenet.backends import Scatter
from firenet.backends.switches import Precision
from firenet.errors import FireNetError
from firenet.fds import Design
from firenet.model import Simulator
from firenet.model.checkpoint import Weights
from firenet.prediction.designs import Prediction, predict
from firenet.prediction.outcomes import Row, batch_size, log_warnings, predict_outcomes
from firenet.prediction.rollout import Source, given_scenario
from firenet.progress import progress_bar
from firenet.scene import SceneLike, open_scene


def sweep_wind(
    source: Source,
    weights: Weights,
    speeds_m_s: Sequence[float],
    directions_deg: Sequence[float],
    steps: int | None = None,
    backend: str = "dense",
    device: str | None = None,
    precision: Precision = "auto",
    scatter: Scatter = "builtin",
    house: Sequence[str] = (),
    ignore: Sequence[str] = (),
    extrapolate: bool = False,
) -> list[Row]:
    """A row for each steady wind: its speed and direction, as in `Scenario.with_wind`, and `predict_outcome`.

    `source` is a scenario, a `.fds` file, or a scene, of which only the scenario is used. `house`, `ignore` and
    `extrapolate` are as in `rollout`.
    """
    scenario = given_scenario(source, house, ignore) or open_scene(cast(SceneLike, source)).scenario
    winds = [{"speed_m_s": speed, "direction_deg": angle} for angle, speed in product(directions_deg, speeds_m_s)]
    variants = [scenario.with_wind(**wind) for wind in winds]
    simulator = Simulator(weights, variants, backend, device, precision, scatter, extrapolate)
    simulator.require_known(scenario.steps if steps is None else steps)  # of all, before any is rolled out
    size, rows = batch_size(simulator, scenario), []
    with progress_bar() as progress:
        for first in progress.track(range(0, len(variants), size), description="Batches of winds"):
            simulator = simulator.for_scenario(variants[first : first + size])
            rows += predict_outcomes(simulator, steps)
    log_warnings(rows)
    return [wind | row for wind, row in zip(winds, rows, strict=True)]


def sweep_designs(
    edit: Callable[..., Design], values: Mapping[str, Sequence[Any]], weights: Weights, **options: Any
) -> Prediction:
    """`predict` for the design that `edit` makes of every combination of `values`, which it takes by keyword.

    Each row also holds its combination. `options` are those of `predict`.
    """
    if lone := [key for key, own in values.items() if isinstance(own, str) or not isinstance(own, Iterable)]:
        raise FireNetError(f"{lone[0]} has nothing to sweep. Give a list of its values.")
    try:
        inspect.signature(edit).bind(**values)
    except TypeError as error:
        raise FireNetError(f"The edit takes {inspect.signature(edit)}: {error}. Name the values as it does.") from error
    combinations = [dict(zip(values, own, strict=True)) for own in product(*values.values())]
    prediction = predict([edit(**combination) for combination in combinations], weights, **options)
    for row, combination in zip(prediction, combinations, strict=True):
        row.update({key: value for key, value in combination.items() if key not in row})
    return prediction
