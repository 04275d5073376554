"""Where a prediction came from."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Provenance:
    """The weights and the version of FireNet that made a prediction."""

    weights: str
    weights_checksum: str
    firenet_version: str
    extrapolated: tuple[str, ...] = ()
    """One line for each way in which the prediction lies beyond what its weights know."""
