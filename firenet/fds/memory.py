"""The face fields that FDS does not write, integrated by the code that also serves the model."""

from collections.abc import Iterator

import numpy as np
from jaxtyping import Float

from firenet import physics
from firenet.fds.case import Case
from firenet.scene.scenario import Scenario


def face_frames(case: Case, scenario: Scenario) -> Iterator[tuple[slice, dict[str, Float[np.ndarray, "frame face"]]]]:
    """Every face field, one batch of frames at a time."""
    properties = scenario.face_properties
    memory = physics.initial_memory(properties)
    steps = np.diff(case.times, prepend=case.times[0])
    for batch in case.batches():
        walls = case.read_walls(batch)
        history = {name: np.empty_like(walls["net_flux"]) for name in memory}
        for row, step_s in enumerate(steps[batch].tolist()):
            if step_s:
                wall = {name: values[row] for name, values in walls.items()}
                # The dose is the model's input, so it comes from the model's net flux. FDS's differs on fuel beds.
                wall |= physics.derived_fluxes(wall, properties.emissivity)
                ignition = physics.advance_ignition(memory, wall, properties, step_s)
                memory = ignition | physics.advance_totals(memory, wall, step_s)
            for name, values in memory.items():
                history[name][row] = values
        yield batch, walls | history
