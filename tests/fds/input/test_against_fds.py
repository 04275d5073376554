"""The forcing that is read from an input, against what FDS made of the same input."""

import json
from pathlib import Path

import numpy as np
import pytest

from firenet.fds.input.deck import Deck
from firenet.fds.input.fuels import read_fuels
from tests.fds.input import fds_cases

FDS = json.loads((Path(__file__).parents[2] / "data" / "fds_forcing.json").read_text())


@pytest.mark.parametrize("name", fds_cases.BURNERS)
def test_sources_release_what_fds_releases_in_every_half_second(scenario_of, name):
    scenario, truth = scenario_of(fds_cases.BURNERS[name]), FDS["burners"][name]
    times = np.linspace(truth["time_s"][:-1], truth["time_s"][1:], 200)
    power = scenario.prescribed_power_kw(times).mean(axis=0)
    # FDS switches at the end of one of its steps of 0.02 s, and a control that feeds a control may take two.
    assert power == pytest.approx(truth["mean_kw"], abs=0.1 * max(truth["mean_kw"]))
    assert 1000 * scenario.source_energy_mj == pytest.approx(np.diff(truth["time_s"]) @ truth["mean_kw"], rel=0.03)


@pytest.mark.parametrize("name", fds_cases.VEGETATION)
def test_vegetation_has_fdss_mass_at_fdss_height(scenario_of, tmp_path, name):
    fds_cases.write_voxels(tmp_path / "crown.bdf")
    scenario, truth = scenario_of(fds_cases.VEGETATION[name]), FDS["vegetation"][name]
    wet = 1.5 if name == "moist voxels" else 1
    low = scenario.grid.cell_centres(scenario.vegetation.cells)[:, 2] < 2
    assert wet * scenario.vegetation_kg == pytest.approx(truth["kg"], rel=0.005)
    # FDS draws the positions of 4,000 particles at random.
    assert wet * scenario.vegetation.values[low].sum() == pytest.approx(truth["kg_below_2_m"], abs=0.025 * truth["kg"])


@pytest.mark.parametrize("name", fds_cases.INLETS)
def test_the_wind_is_fdss_just_inside_the_upwind_side(scenario_of, name):
    scenario, truth = scenario_of(fds_cases.INLETS[name]), FDS["inlets"][name]
    velocity = scenario.wind.velocity(truth["time_s"], np.array(fds_cases.HEIGHTS))
    assert velocity == pytest.approx(np.array(truth["velocity"]), abs=0.06)


@pytest.mark.parametrize("name", fds_cases.FUELS)
def test_a_fuel_has_fdss_heat_of_combustion(name):
    (heat,) = read_fuels(Deck("fuel.fds", name)).values()
    assert heat == pytest.approx(FDS["fuels"][name], rel=0.001)
