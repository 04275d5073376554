"""What the network cannot see in a scenario, and whether training runs and scenarios agree in it.

A label names a kind of thing, and each of its values holds all the settings of one such thing, so that settings which
never occurred together do not pass for trained ones.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from firenet.fds.input.burning import is_burner
from firenet.fds.input.deck import Deck
from firenet.fds.input.fixed import (
    Settings,
    air_settings,
    heat_settings,
    particle_settings,
    wall_settings,
    wind_settings,
)
from firenet.fds.input.parameters import default_value
from firenet.fds.input.particles import placements
from firenet.fds.input.unmodelled import find_unmodelled
from firenet.fds.scenario import AREA_FACTOR_MARK, NOT_MODELLED
from firenet.scene.scenario import Scenario
from firenet.scene.surfaces import Surface

_UNMODELLED = "physics that is not modelled"
_NOTHING_SET = "nothing set"
_SEEN_MARK = " | where "
_SEEN = ("thickness", "density", "conductivity", "specific_heat", "emissivity", "moisture", "surface_volume_ratio")
_SEEN_OF_FUEL = ("heat_of_combustion",)
_MOST_NAMES = 3


class _Thing(NamedTuple):
    settings: Settings
    seen: dict[str, float]
    """The properties by which the network can tell it from another thing of its kind."""

    @classmethod
    def parse(cls, value: str) -> "_Thing":
        settings, seen = (
            dict(item.split(" = ", 1) for item in part.split("; ") if " = " in item)
            for part in value.partition(_SEEN_MARK)[::2]
        )
        return cls(settings, {name: float(number) for name, number in seen.items()})

    def __str__(self) -> str:
        settings, seen = ("; ".join(f"{key} = {value}" for key, value in sorted(part.items())) for part in self)
        return (settings or _NOTHING_SET) + (_SEEN_MARK + seen if seen else "")


def fixed_parameters(scenario: Scenario) -> dict[str, list[str]]:
    """For each kind of thing in the scenario, such as "ground fuel", the settings that the network cannot see."""
    found = {}
    for label, things in sorted(_things(scenario).items()):
        # Only where a scenario has unlike things of one kind does it matter which settings go with which.
        is_mixed = any(thing.settings != things[0].settings for thing in things)
        found[label] = sorted({str(thing if is_mixed else _Thing(thing.settings, {})) for thing in things})
    return found


def unmatched_parameters(trained: Mapping[str, Sequence[str]], scenario: Scenario) -> list[str]:
    """One line for each parameter in which the scenario differs from the most similar thing in the training runs.

    `trained` is the union, label by label, of their `fixed_parameters`. If it is empty, nothing is compared.
    """
    if trained and not scenario.input_text:
        return ["the scenario has no FDS input, so its reactions and materials are not known"]
    lines = []
    for label, things in _things(scenario).items() if trained else ():
        known = [_Thing.parse(value) for value in trained.get(label, ())]
        if label == _UNMODELLED:  # what the scenario has beyond the training runs, its user chose to ignore
            lacking = [sorted(other.settings.keys() - things[0].settings.keys()) for other in known]
            names = min(lacking, key=len, default=[])
            lines += [f"{name} is not in the scenario; the weights were trained with it" for name in names]
        elif not known:
            lines.append(f"{label}: the weights were trained without any")
        else:
            lines += [line for thing in things for line in _unmatched(label, thing, known)]
    return list(dict.fromkeys(lines))


def differing_parameters(by_scene: Mapping[str, Mapping[str, Sequence[str]]]) -> list[str]:
    """One line for each parameter that differs between things that the network cannot tell apart.

    `by_scene` holds each scene's `fixed_parameters`, by its name.
    """
    scenes: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for scene, parameters in by_scene.items():
        for label, values in parameters.items():
            for value in values:
                scenes[label][value].append(scene)
    return [line for label in sorted(scenes) for line in _differing(label, scenes[label])]


def _things(scenario: Scenario) -> dict[str, list[_Thing]]:
    things = defaultdict(list)
    for label, settings, seen in _read_things(scenario) if scenario.input_text else ():
        plain = {key: value.replace("; ", ", ").replace(_SEEN_MARK, " ") for key, value in settings.items()}
        things[label].append(_Thing(plain, seen))
    return things


def _read_things(scenario: Scenario) -> Iterator[tuple[str, Settings, dict[str, float]]]:
    deck, kinds = Deck(f"the input of {scenario.name}", scenario.input_text), {s.law.kind for s in scenario.sources}
    yield "air and solver", air_settings(deck), {}
    noted = {note.removeprefix(NOT_MODELLED).split()[0] for note in scenario.notes if note.startswith(NOT_MODELLED)}
    yield _UNMODELLED, dict.fromkeys(noted and noted & find_unmodelled(deck).keys(), "present"), {}
    if (wind := wind_settings(deck)) is not None:
        yield "wind", wind, {}
    by_name = {surface.name: surface for surface in scenario.surfaces}
    for name in sorted({scenario.surfaces[n].name for n in np.unique(scenario.faces.surface)}):
        surface = by_name.get(name.rpartition(AREA_FACTOR_MARK)[0], by_name[name])
        record, label = deck.named("SURF").get(surface.name), _wall_label(surface)
        if label != "burner" or "vapour" in kinds:
            seen = {key: float(f"{getattr(surface, key):.4g}") for key in (*_SEEN, *_SEEN_OF_FUEL)}
            yield label, wall_settings(deck, record, scenario.ambient_c) if record else {}, seen
    for record in deck["INIT"]:
        if record.number("HRRPUV", 0.0) > 0 and "heat" in kinds:
            yield "heat source", heat_settings(deck, record), {}
    for placement in {(each.particle_class, each.surface): each for each in placements(deck)}.values():
        present = {
            "vegetation": placement.is_vegetation and len(scenario.vegetation.cells),
            "ignitor": placement.is_ignitor and "ignitor" in kinds,
            "burning particles": is_burner(deck, placement.surface) and "vapour" in kinds,
        }
        yield from ((label, particle_settings(deck, placement), {}) for label, found in present.items() if found)


def _wall_label(surface: Surface) -> str:
    if surface.burning:
        return "burner" if surface.burning.ignition_c is None else "wall that burns by a prescribed law"
    if surface.fuel_load:
        return "ground fuel" if surface.surface_volume_ratio else "wall that pyrolyses"
    return "wall of a material without fuel" if surface.density else "wall without a material"


def _differences(first: Settings, second: Settings) -> list[str]:
    return sorted(key for key in first.keys() | second.keys() if first.get(key) != second.get(key))


def _distance(first: _Thing, second: _Thing) -> float:
    """In what the network sees."""
    pairs = ((first.seen.get(name, value), value) for name, value in second.seen.items())
    return math.hypot(*((a - b) / (abs(a) + abs(b)) for a, b in pairs if a != b))


def _unmatched(label: str, thing: _Thing, known: list[_Thing]) -> Iterator[str]:
    told_apart = [other for other in known if other.seen]
    candidates = [other for other in known if all(other.settings != each.settings for each in told_apart)]
    nearest = min((_distance(thing, other) for other in told_apart), default=0.0)
    candidates += [other for other in told_apart if _distance(thing, other) == nearest]
    closest = min(candidates, key=lambda other: len(_differences(thing.settings, other.settings)))
    for key in _differences(thing.settings, closest.settings):
        values = sorted({_shown(other.settings, key) for other in candidates} - {_shown(thing.settings, key)})
        elsewhere = any(other.settings.get(key) == thing.settings.get(key) for other in known)
        trained = " or ".join(values) + elsewhere * " together with its other properties"
        yield f"{_title(label, key)} is {_shown(thing.settings, key)}; in the training runs it is {trained}"


def _differing(label: str, scenes_of: Mapping[str, Sequence[str]]) -> Iterator[str]:
    variants: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))  # settings, scene, what is seen
    for value, scenes in scenes_of.items():
        settings, _, seen = value.partition(_SEEN_MARK)
        for scene in scenes:
            variants[settings][scene].add(seen)
    parsed = {variant: _Thing.parse(variant).settings for variant in variants}
    keys: set[str] = set()
    for first, second in combinations(variants, 2):
        looks = [set().union(*variants[variant].values()) - {""} for variant in (first, second)]
        if not (variants[first].keys() & variants[second].keys() and all(looks) and not looks[0] & looks[1]):
            keys.update(_differences(parsed[first], parsed[second]))
    for key in sorted(keys):
        by_value: dict[str, set[str]] = defaultdict(set)
        for variant, by_scene in variants.items():
            by_value[_shown(parsed[variant], key)].update(by_scene)
        listed = "; ".join(f"{value} in {_some(sorted(scenes))}" for value, scenes in sorted(by_value.items()))
        yield f"{_title(label, key)} is {listed}"


def _some(names: Sequence[str]) -> str:
    more = len(names) - _MOST_NAMES
    return ", ".join(names[:_MOST_NAMES]) + (f" and {more:,} more" if more > 0 else "")


def _title(label: str, key: str) -> str:
    return f"{label}{', ' if ': ' in key else ': '}{key}"


def _shown(settings: Settings, key: str) -> str:
    name, _, group = key.rpartition(": ")[2].partition(" on &")
    default = default_value(group, name.partition("(")[0])
    return settings.get(key, f"not set ({default})" if default else "not set")
