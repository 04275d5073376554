"""What a check is: metrics, the limits on them, and the verdict that follows."""

import math
from dataclasses import dataclass
from typing import Literal

Status = Literal["passed", "failed", "not measured", "shown"]


@dataclass(frozen=True)
class Metric:
    """One number. Without limits it is only shown."""

    label: str
    value: float | None
    """None where the inputs for it are missing."""
    low: float = -math.inf
    high: float | None = math.inf
    """None where the inputs for the limit are missing."""
    strict: bool = False
    """Whether a value equal to `high` fails."""
    twins: tuple[float, ...] = ()
    """The same metric for FDS run again."""
    note: str = ""
    spec: str = ".3f"
    suffix: str = ""
    """How it is printed."""

    @property
    def status(self) -> Status:
        if self.value is None or self.high is None:
            return "not measured"
        if (self.low, self.high) == (-math.inf, math.inf):
            return "shown"
        within = self.low <= self.value <= self.high and not (self.strict and self.value == self.high)
        return "passed" if within else "failed"

    @property
    def value_text(self) -> str:
        return "–" if self.value is None else format(self.value, self.spec) + self.suffix

    @property
    def result_text(self) -> str:
        """Leaves the word "passed" to whole checks."""
        return {"passed": "ok", "shown": ""}.get(self.status, self.status)

    @property
    def limit_text(self) -> str:
        if self.high is None or self.high == math.inf:
            return "" if self.low == -math.inf else f"≥ {self.low:.3g}"
        if self.low == -math.inf:
            return f"{'<' if self.strict else '≤'} {self.high:.3g}"
        return f"{self.low:.3g} to {self.high:.3g}"

    @property
    def twins_text(self) -> str:
        ends = (min(self.twins), max(self.twins)) if self.twins else ()
        return " to ".join(dict.fromkeys(format(end, self.spec) for end in ends))


@dataclass(frozen=True)
class Check:
    """One acceptance check."""

    key: str
    """`1` to `9`, `living_plume` or `cold_start`."""
    title: str
    figures: tuple[Metric, ...] = ()
    """Its metrics, named as in the JSON."""
    note: str = ""

    @property
    def status(self) -> Status:
        """One failed metric fails the check, and it passes only with nothing missing."""
        found = {metric.status for metric in self.figures}
        if "failed" in found:
            return "failed"
        return "passed" if found and "not measured" not in found else "not measured"

    @property
    def heading(self) -> str:
        return f"{self.key}. {self.title}" if self.key.isdigit() else self.title
