"""What each term rewards and what it punishes, on FDS's own frames."""

import numpy as np
import pytest
import torch

from firenet.fields import FACE, GAS
from firenet.grid.faces import Role
from firenet.model import Domain, Runtime, State
from firenet.training.losses import house, regions, totals
from firenet.training.losses.balance import Balance
from firenet.training.losses.pointwise import PointwiseLoss, hot_weights
from firenet.training.losses.settings import DeadZones, LossSettings
from firenet.training.losses.summary import Summary
from firenet.training.truth import Truth, vapour_release
from tests.support import narrow_model

ZONES = DeadZones()


@pytest.fixture(scope="module")
def truth(cabin_scene):
    return Truth(cabin_scene, Domain(cabin_scene.scenario, Runtime(device="cpu")), (), ZONES)


@pytest.fixture(scope="module")
def fire(truth):
    """At 80 s, with the shed burning beside the house."""
    return truth.state(160)


@pytest.fixture(scope="module")
def pointwise(truth):
    return PointwiseLoss(narrow_model(), truth.domain, ground_flux_weight=0.1)


def changed(state, name, change, where=slice(None)):
    gas, faces = state.gas.clone(), state.faces.clone()
    values = gas[:, GAS[name]] if name in GAS else faces[:, FACE[name]]
    values[where] = change(values[where])
    return State(gas, faces)


def scaled(state, name, factor):
    rest = 20 if "temperature" in name else 0
    return changed(state, name, lambda values: rest + factor * (values - rest))


def summary(truth, *states):
    return Summary.stack([truth.summarise(state) for state in states])


def test_the_fire_carries_half_of_the_weight_but_a_few_points_do_not():
    for hot_points, share in ((60, 0.5), (800, 0.8), (1, 50 / 1049), (0, 0)):
        hot = torch.arange(1000)[:, None] < hot_points
        assert float(hot_weights(hot, torch.ones(1000, 1))[hot].sum()) == pytest.approx(share)


def test_the_gas_term_costs_missing_fire_and_false_fire_alike(pointwise, fire):
    cold = scaled(fire, "temperature", 0)
    assert pointwise(fire, fire) == {"gas": 0, "faces": 0}
    assert (
        pointwise(cold, fire)["gas"]
        == pointwise(fire, cold)["gas"]
        > pointwise(scaled(fire, "temperature", 0.8), fire)["gas"]
        > 0
    )


def test_a_narrow_huber_loss_pushes_on_a_small_error_as_on_a_large_one(pointwise, fire):
    def push(error, width):
        error = torch.tensor(error, requires_grad=True)
        gas = fire.gas + error * torch.eye(len(GAS))[GAS["w"]]
        return float(torch.autograd.grad(pointwise(fire._replace(gas=gas), fire, width)["gas"], error)[0])

    assert push(0.1, 1.0) == pytest.approx(push(0.2, 1.0) / 2, rel=0.05)
    assert push(0.1, 0.005) == pytest.approx(push(0.2, 0.005), rel=0.05)


def test_the_rms_term_counts_every_gas_corner_alike_in_the_fields_own_units(truth, pointwise, fire):
    temperature, is_gas = fire.gas[:, GAS["temperature"]], truth.domain.is_gas[:, 0]
    places = temperature.argmax(), (is_gas & (temperature < 25)).nonzero()[0]
    hot, cold = (float(pointwise.rms(changed(fire, "w", lambda w: w + 3, node), fire)) for node in places)
    assert hot == pytest.approx(cold) == pytest.approx(3 / float(is_gas.sum()) ** 0.5 / 4, abs=1e-3)
    warm = changed(fire, "temperature", lambda t: t + torch.where(is_gas, 40, 500))
    assert float(pointwise.rms(warm, fire)) == pytest.approx(40 / 20 / 4, abs=1e-3)


def test_an_error_costs_more_in_the_fire_and_nothing_in_a_solid(truth, pointwise, fire):
    temperature, is_gas = fire.gas[:, GAS["temperature"]], truth.domain.is_gas[:, 0]
    places = temperature.argmax(), (is_gas & (temperature < 25)).nonzero()[0], (~is_gas).nonzero()[0]
    hot, cold, solid = (pointwise(changed(fire, "w", lambda w: w + 3, node), fire)["gas"] for node in places)
    assert hot > 3 * cold > solid == 0


def test_the_face_term_leaves_out_what_is_not_learned_and_weighs_the_ground_less(truth, pointwise, fire):
    def cost(name, role):
        face = int(
            np.flatnonzero((truth.scene.scenario.faces.role == role) & (fire.face_fields["incident_flux"].numpy() > 5))[
                0
            ]
        )
        return float(pointwise(*(changed(fire, name, lambda _, v=value: v, face) for value in (60.0, 30.0)))["faces"])

    assert cost("incident_flux", Role.GROUND_FUEL) == pytest.approx(0.1 * cost("incident_flux", Role.HOUSE), rel=1e-3)
    assert min(cost("burning_rate", Role.GROUND_FUEL), cost("wall_temperature", Role.PMMA)) > 0
    assert (
        cost("burning_rate", Role.PMMA)
        == cost("wall_temperature", Role.HOUSE)
        == cost("net_flux", Role.GROUND_FUEL)
        == 0
    )


def test_overlap_forgives_a_plume_one_cell_off_but_not_a_missing_or_a_false_one(truth, fire):
    moved = fire._replace(gas=fire.gas.roll(1, 0))
    same, shifted, missing, false = (
        regions.overlap(summary(truth, state), summary(truth, fire))
        for state in (fire, moved, scaled(fire, "temperature", 0), changed(fire, "temperature", lambda t: t + 100))
    )
    assert same == 0 < shifted < 0.25 * min(missing, false)


def test_pooled_heat_minds_the_amount_in_a_cell_and_not_its_place_there(truth, fire):
    level = truth.domain.levels[0]
    smooth = changed(fire, "hrrpuv", lambda heat: level.unpool(level.pool(heat[:, None]))[:, 0])
    blurred, weak, strong, none = (
        regions.pooled_heat(summary(truth, state), summary(truth, fire))
        for state in (smooth, *(scaled(fire, "hrrpuv", factor) for factor in (0.5, 1.5, 0)))
    )
    assert blurred < weak < none
    assert float(weak) == pytest.approx(float(strong), rel=1e-4)


def test_variance_punishes_a_steady_plume_and_not_one_out_of_phase(truth):
    run, pool = (
        torch.stack([truth.state(frame).gas[:, [GAS["w"]]] for frame in range(200, 206)]),
        truth.domain.levels[0].pool,
    )

    def cost(other):
        return regions.variance(*([regions.moments(step, pool) for step in steps] for steps in (other, run)), pool)

    assert cost(run.flip(0)) < 1e-6
    assert min(cost(run.mean(0).expand_as(run)), cost(2 * run)) > 1e-2


def test_exceedance_minds_only_crossing_the_limit_and_for_how_long():
    true, areas = torch.tensor([[100.0, 0.0]] * 4), torch.ones(2)
    assert house.exceedance(torch.tensor([[150.0, 10.0]] * 4), true, areas) < 1e-5
    missed, false = (house.exceedance(torch.full((4, 2), flux), true, areas) for flux in (0.0, 100.0))
    assert [float(missed), float(false)] == pytest.approx([1, 1], abs=1e-3)
    early, late, never = torch.tensor([[80.0, 80, 0, 0], [0, 0, 80, 80], [0, 0, 0, 0]])[..., None]
    assert float(house.exceedance(late, early, areas[:1])) == pytest.approx(1, abs=1e-3)  # all steps wrong, time right
    assert float(house.exceedance(never, early, areas[:1])) == pytest.approx(0.5 + 0.25, abs=1e-3)


def test_too_much_in_total_pushes_no_value_that_is_already_at_its_floor(truth, fire):
    state = State(*(values.requires_grad_() for values in scaled(fire, "hrrpuv", 2)))
    totals.conservation(
        summary(truth, state), summary(truth, scaled(fire, "burning_rate", 0.5)), truth.peaks, ZONES
    ).backward()
    for values, column in ((state.gas, GAS["hrrpuv"]), (state.faces, FACE["burning_rate"])):
        at_floor, gradient = values[:, column] == 0, values.grad[:, column]
        assert at_floor.any()
        assert (gradient.max() > 0, gradient[at_floor].any()) == (True, False)


def test_house_power_minds_the_windows_total_alike_for_too_much_and_too_little(truth, fire):
    def cost(*factors):
        ours = summary(truth, *(scaled(fire, "net_flux", factor) for factor in factors))
        return float(totals.house_power(ours, summary(truth, fire, fire), truth.summarise.house_areas, truth.peaks))

    assert cost(0.5, 1.5) == pytest.approx(0, abs=1e-9)
    assert cost(0.7, 0.7) == pytest.approx(cost(1.3, 1.3), rel=1e-4)
    assert cost(0.7, 0.7) == pytest.approx(0.3 - totals.HUBER_WIDTH / 2, rel=0.1)


@pytest.mark.parametrize("name", ["hrrpuv", "temperature", "mixture_fraction", "burning_rate"])
def test_conservation_holds_each_total_within_its_dead_zone(name, truth, fire):
    def cost(factor, zones):
        return totals.conservation(summary(truth, scaled(fire, name, factor)), summary(truth, fire), truth.peaks, zones)

    assert cost(1.08, ZONES) == cost(0.92, ZONES) == 0 < cost(1.08, totals.NO_DEAD_ZONES)
    assert min(cost(1.5, ZONES), cost(0.5, ZONES)) > 0


def test_conservation_sees_heat_in_the_wrong_16_m_cell(truth, fire):
    true = summary(truth, fire)
    assert totals.conservation(true._replace(totals=true.totals.roll(1, 1)), true, truth.peaks, ZONES) > 0.1


def test_the_long_gas_terms_punish_totals_and_means_but_no_detail(truth, fire):
    def terms(state):
        return totals.long_gas_terms(summary(truth, state), summary(truth, fire), truth.peaks, ZONES)

    assert terms(scaled(fire, "hrrpuv", 1.09)) == {"total_heat": 0, "coarse_fields": 0}
    strong, weak = (terms(scaled(fire, "hrrpuv", factor))["total_heat"] for factor in (1.3, 0.7))
    assert float(strong) == pytest.approx(float(weak), rel=1e-3)
    assert strong > 0.1
    windy = terms(scaled(fire, "u", 1.5))
    assert windy["coarse_fields"] > windy["total_heat"] == 0
    ripple = changed(fire, "u", lambda u: u + 0.5 * (-1) ** torch.arange(len(u)))
    assert terms(ripple)["coarse_fields"] < 0.01 * windy["coarse_fields"]


def test_the_long_house_terms_punish_exposure_and_distribution_but_not_which_face(truth, fire):
    flux, true = summary(truth, fire).house_flux, truth.exposure(0, 400)

    def terms(ours, dose=1.0, above=1.0):
        exposures = totals.Exposure(dose * true.dose, above * true.time_above), true
        found = totals.long_house_terms((ours, flux), exposures, truth.summarise.house_areas, 200, truth.peaks, ZONES)
        return [name for name, value in found.items() if value > 0]

    assert float(true.dose) == pytest.approx(391e3, rel=0.01)
    assert terms(flux.flip(1), dose=1.05, above=0.95) == []
    assert terms(flux, dose=1.1) == terms(flux, dose=0.9) == ["dose"]
    assert terms(flux, above=1.1) == terms(flux, above=0.9) == ["time_above"]
    assert terms(flux.mean().expand_as(flux)) == ["flux_distribution"]


def test_the_faces_release_what_fds_reports_for_each_vapour(truth, cabin_scene):
    frames = range(0, 401, 2)
    sampled = sum(truth.summarise(truth.state(frame)).release for frame in frames)
    np.testing.assert_allclose(
        sampled, [rate[frames].sum() for rate in vapour_release(cabin_scene).values()], rtol=0.03
    )


@pytest.mark.parametrize("case", ["lot_a", "lot_b"])
def test_a_fireline_that_releases_vapour_is_taken_off_the_total(case, shared_scene):
    scene = shared_scene(case)
    ground = scene.scenario.face_areas * (scene.scenario.faces.role == Role.GROUND_FUEL)
    assert vapour_release(scene)["WOOD VAPOR"].sum() == pytest.approx(
        (scene.read("burning_rate") @ ground).sum(), rel=0.03
    )


def test_twins_set_the_dead_zones(truth, shared_scene):
    walls_only = Truth(truth.scene, truth.domain, [shared_scene("cabin_twin4").path], ZONES).dead_zones
    assert (walls_only.dose, walls_only.time_above) == pytest.approx((0.046, 0.064), abs=0.005)
    assert walls_only.heat == ZONES.heat
    with_gas = Truth(truth.scene, truth.domain, [shared_scene("cabin_twin1").path], ZONES).dead_zones
    assert all(0.01 < spread < 0.2 and spread != getattr(ZONES, name) for name, spread in with_gas)


def test_each_term_counts_by_its_weight_whatever_its_size():
    balance, settings = Balance(), LossSettings()
    for _ in range(10):
        balance.record({"gas": 500.0, "faces": 0.02}, settings)
    terms = {"gas": torch.tensor(500.0, requires_grad=True), "faces": torch.tensor(0.02, requires_grad=True)}
    balance.total(terms, {"gas": 1.0, "faces": 0.5}, settings).backward()
    assert [float(term.grad * term.detach()) for term in terms.values()] == pytest.approx([1.0, 0.5])


def test_conservation_ramps_in_once_the_one_step_loss_levels_off():
    balance, settings = Balance(), LossSettings()
    for update, loss in enumerate([1.0, 0.5, 0.4, 0.399], start=1):
        assert balance.weights(settings, update, 10)["conservation"] == 0
        balance.record_one_step(loss)
        balance.end_block(update, settings)
    assert [balance.weights(settings, update, 10)["conservation"] for update in (4, 9, 14, 99)] == [0, 0.05, 0.1, 0.1]
