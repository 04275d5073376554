"""What each term rewards and what it punishes, on FDS's own frames."""

from copy import copy
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch

from firenet import Domain, Runtime, State, load_model
from firenet.fields import FACE, GAS
from firenet.grid.faces import Role
from firenet.losses import LOSS_TERMS, LossContext, LossSettings, Trajectory
from firenet.losses.balance import Balance
from firenet.losses.context import TOTALS_HUBER_WIDTH, LossOptions
from firenet.losses.pointwise import hot_weights
from firenet.losses.summary import Summary
from firenet.losses.targets import DeadZones, Targets, vapour_release
from firenet.scene import Scene, write_scene
from tests.support import narrow_model

ZONES = DeadZones(heat=0.1, fields=0.1)


@pytest.fixture(scope="module")
def truth(cabin_scene):
    return Targets(cabin_scene, Domain(cabin_scene.scenario, Runtime(device="cpu")), default_zones=ZONES)


@pytest.fixture(scope="module")
def fire(truth):
    """At 80 s, with the shed burning beside the house."""
    return truth.state(160)


@pytest.fixture(scope="module")
def cost(truth):
    """Gives a term's value for states, lists of them or trajectories, by default with the dead zones."""
    unscaled = narrow_model()

    def of(name, predicted, true, from_truth=False, model=unscaled, **options):
        term = LOSS_TERMS[name]
        context = LossContext(model, truth, LossOptions(**options), term.windows[0], from_truth, 200.0)
        if term.over == "window":
            predicted, true = (trajectory(truth, run) for run in (predicted, true))
        return term.loss(predicted, true, context)

    return of


def trajectory(truth, run):
    if isinstance(run, Trajectory):
        return run
    states = run if isinstance(run, list) else [run]
    return Trajectory(states, Summary.stack([truth.summarise(state) for state in states]))


def changed(state, name, change, where=slice(None)):
    state = State(state.gas.clone(), state.faces.clone())
    state[name][where] = change(state[name][where])
    return state


def scaled(state, name, factor):
    ambient = 20 if "temperature" in name else 0
    return changed(state, name, lambda values: ambient + factor * (values - ambient))


def test_the_fire_carries_half_of_the_weight_but_a_few_points_do_not():
    for hot_points, share in ((60, 0.5), (800, 0.8), (1, 50 / 1049), (0, 0)):
        hot = torch.arange(1000)[:, None] < hot_points
        assert float(hot_weights(hot, torch.ones(1000, 1))[hot].sum()) == pytest.approx(share)


def test_the_gas_term_costs_missing_fire_and_false_fire_alike(cost, fire):
    cold = scaled(fire, "temperature", 0)
    assert cost("gas", fire, fire) == cost("faces", fire, fire) == 0
    assert cost("gas", cold, fire) == cost("gas", fire, cold) > cost("gas", scaled(fire, "temperature", 0.8), fire) > 0


def test_a_lone_warm_spot_in_a_cold_window_weighs_as_a_hot_one_does_in_a_fire(cost, truth):
    ambient, node = truth.domain.ambient_state(), int(truth.domain.volumes.argmax())
    warm = changed(ambient, "temperature", lambda values: values + 10, node)
    assert float(cost("cold", warm, ambient) / cost("gas", warm, ambient)) == pytest.approx(50, rel=0.01)


def test_the_cold_term_forgives_only_the_velocities(cost, truth):
    ambient = truth.domain.ambient_state()
    assert cost("cold", changed(ambient, "w", lambda w: w + 3), ambient) == 0
    assert all(cost("cold", changed(ambient, n, lambda x: x + 3), ambient) > 0 for n in ("hrrpuv", "incident_flux"))


def test_a_narrow_huber_loss_pushes_on_a_small_error_as_on_a_large_one(cost, fire):
    def push(error, width):
        error = torch.tensor(error, requires_grad=True)
        state = replace(fire, gas=fire.gas + error * torch.eye(len(GAS))[GAS["w"]])
        return float(torch.autograd.grad(cost("gas", state, fire, huber_width=width), error)[0])

    assert push(0.1, 1.0) == pytest.approx(push(0.2, 1.0) / 2, rel=0.05)
    assert push(0.1, 0.005) == pytest.approx(push(0.2, 0.005), rel=0.05)


def test_the_rms_term_counts_every_gas_corner_alike_in_the_fields_own_units(truth, cost, fire):
    temperature, is_gas = fire["temperature"], truth.domain.is_gas[:, 0]
    places = temperature.argmax(), (is_gas & (temperature < 25)).nonzero()[0]
    hot, cold = (float(cost("rms", changed(fire, "w", lambda w: w + 3, node), fire)) for node in places)
    assert hot == pytest.approx(cold) == pytest.approx(3 / float(is_gas.sum()) ** 0.5 / 4, abs=1e-3)
    warm = changed(fire, "temperature", lambda t: t + torch.where(is_gas, 40, 500))
    assert float(cost("rms", warm, fire)) == pytest.approx(40 / 20 / 4, abs=1e-3)


def test_an_error_costs_more_in_the_fire_and_nothing_in_a_solid(truth, cost, fire):
    temperature, is_gas = fire["temperature"], truth.domain.is_gas[:, 0]
    places = temperature.argmax(), (is_gas & (temperature < 25)).nonzero()[0], (~is_gas).nonzero()[0]
    hot, cold, solid = (cost("gas", changed(fire, "w", lambda w: w + 3, node), fire) for node in places)
    assert hot > 3 * cold > solid == 0


def test_the_face_term_leaves_out_what_is_not_learned_and_weighs_the_ground_less(truth, cost, fire):
    def on(name, role):
        face = int(np.argmax((truth.scene.scenario.faces.role == role) & (fire["incident_flux"].numpy() > 5)))
        return float(cost("faces", *(changed(fire, name, lambda _, v=value: v, face) for value in (60.0, 30.0))))

    assert on("incident_flux", Role.GROUND_FUEL) == pytest.approx(0.1 * on("incident_flux", Role.HOUSE), rel=1e-3)
    assert min(on("burning_rate", Role.GROUND_FUEL), on("wall_temperature", Role.PMMA)) > 0
    assert on("burning_rate", Role.PMMA) == on("wall_temperature", Role.HOUSE) == on("net_flux", Role.GROUND_FUEL) == 0


def test_a_house_whose_siding_burns_counts_in_full_and_has_a_dose(tiny_scene):
    scene, faces = copy(tiny_scene), tiny_scene.scenario.faces
    siding = (faces.role == Role.GROUND_FUEL) & (np.arange(len(faces)) % 2 == 0)
    scene.scenario = replace(scene.scenario, faces=replace(faces, is_house=siding))
    targets = Targets(scene, Domain(scene.scenario, Runtime(device="cpu")))
    weights = targets.learned_walls(0.1, learned_pmma=False)[faces.role == Role.GROUND_FUEL, FACE["incident_flux"]]
    assert weights.tolist() == pytest.approx(np.where(siding, 1, 0.1)[faces.role == Role.GROUND_FUEL])
    dose_kj = np.diff(scene.times) @ scene.read("net_flux")[1:] @ (scene.scenario.face_areas * siding)
    assert float(targets.exposure(0, 12)[0]) == pytest.approx(dose_kj, rel=1e-4)


def test_overlap_forgives_a_plume_one_cell_off_but_not_a_missing_or_a_false_one(cost, fire):
    moved = replace(fire, gas=fire.gas.roll(1, 0))
    same, shifted, missing, false = (
        cost("overlap", state, fire)
        for state in (fire, moved, scaled(fire, "temperature", 0), changed(fire, "temperature", lambda t: t + 100))
    )
    assert same == 0 < shifted < 0.25 * min(missing, false)


def test_pooled_heat_minds_the_amount_in_a_cell_and_not_its_place_there(truth, cost, fire):
    level = truth.domain.levels()[0]
    smooth = changed(fire, "hrrpuv", lambda heat: level.unpool(level.pool(heat[:, None]))[:, 0])
    blurred, weak, strong, none = (
        cost("pooled_heat", state, fire) for state in (smooth, *(scaled(fire, "hrrpuv", f) for f in (0.5, 1.5, 0)))
    )
    assert blurred < weak < none
    assert float(weak) == pytest.approx(float(strong), rel=1e-4)


def test_variance_punishes_a_steady_plume_and_not_one_out_of_phase(truth, cost):
    run = [truth.state(frame) for frame in range(200, 206)]
    steady = [replace(run[0], gas=torch.stack([state.gas for state in run]).mean(0))] * len(run)
    between = partial(cost, "variance", model=load_model("cabin"))
    assert between(run[::-1], run) < 1e-6
    assert min(between(steady, run), between(run, steady)) > 1e-2
    assert between(run[:3], run[:3]) is None


def test_exceedance_minds_only_crossing_the_limit_and_for_how_long(cost, fire):
    def between(*runs):
        return float(cost("exceedance", *([changed(fire, "net_flux", lambda _, q=q: q) for q in run] for run in runs)))

    assert max(between([150.0], [100.0]), between([10.0], [0.0])) < 1e-5
    assert [between([0.0], [100.0]), between([100.0], [0.0])] == pytest.approx([2, 2], abs=1e-3)
    early, late, never = [80.0, 80, 0, 0], [0.0, 0, 80, 80], [0.0] * 4
    assert between(late, early) == pytest.approx(1, abs=1e-3)  # all steps wrong, time right
    assert between(never, early) == pytest.approx(0.5 + 0.25, abs=1e-3)


def test_too_much_in_total_pushes_no_value_that_is_already_at_its_floor(cost, fire):
    state = scaled(fire, "hrrpuv", 2)
    state.gas.requires_grad_(), state.faces.requires_grad_()
    cost("conservation", state, scaled(fire, "burning_rate", 0.5)).backward()
    for values, column in ((state.gas, GAS["hrrpuv"]), (state.faces, FACE["burning_rate"])):
        at_floor, gradient = values[:, column] == 0, values.grad[:, column]
        assert at_floor.any()
        assert (gradient.max() > 0, gradient[at_floor].any()) == (True, False)


def test_house_power_minds_the_windows_total_alike_for_too_much_and_too_little(cost, fire):
    def of(*factors):
        return float(cost("house_power", [scaled(fire, "net_flux", factor) for factor in factors * 2], [fire] * 4))

    assert of(0.5, 1.5) == pytest.approx(0, abs=1e-9)
    assert of(0.7, 0.7) == pytest.approx(of(1.3, 1.3), rel=1e-4)


def test_house_power_costs_the_same_heat_alike_in_a_quiet_window_and_a_hot_one(cost, truth, fire):
    def of(true, added):
        return float(cost("house_power", [changed(true, "net_flux", lambda flux: flux + added)] * 4, [true] * 4))

    assert of(truth.state(2), 0.5) == pytest.approx(of(fire, 0.5), rel=1e-3)
    assert of(fire, float(truth.peaks.mean_house_flux)) == pytest.approx(1 - TOTALS_HUBER_WIDTH / 2, rel=0.1)


def test_mean_heat_forgives_puffs_and_not_a_bias(cost, fire):
    def of(*factors):
        return cost("mean_heat", [scaled(fire, "hrrpuv", factor) for factor in factors], [fire] * len(factors), True)

    assert float(of(0.5, 1.5, 0.5, 1.5)) == pytest.approx(0, abs=1e-9)
    assert float(of(0.7, 0.7, 0.7, 0.7)) == pytest.approx(0.3 - TOTALS_HUBER_WIDTH / 2, rel=0.1)
    assert of(0.7, 0.7) is None


@pytest.mark.parametrize("name", ["hrrpuv", "temperature", "mixture_fraction", "burning_rate"])
def test_conservation_holds_each_total_within_its_dead_zone(name, cost, fire):
    def of(factor, from_truth=False):
        return cost("conservation", scaled(fire, name, factor), fire, from_truth)

    assert of(1.08) == of(0.92) == 0 < of(1.08, from_truth=True)
    assert min(of(1.5), of(0.5)) > 0


def test_conservation_sees_heat_in_the_wrong_16_m_cell(truth, cost, fire):
    true = trajectory(truth, fire)
    moved = true._replace(summary=true.summary._replace(totals=true.summary.totals.roll(1, 1)))
    assert cost("conservation", moved, true) > 0.1


def test_the_long_gas_terms_punish_totals_and_means_but_no_detail(cost, fire):
    def terms(state):
        return {name: cost(name, state, fire) for name in ("total_heat", "coarse_fields")}

    assert terms(scaled(fire, "hrrpuv", 1.09)) == {"total_heat": 0, "coarse_fields": 0}
    strong, weak = (terms(scaled(fire, "hrrpuv", factor))["total_heat"] for factor in (1.3, 0.7))
    assert float(strong) == pytest.approx(float(weak), rel=1e-3)
    assert strong > 0.1
    windy = terms(scaled(fire, "u", 1.5))
    assert windy["coarse_fields"] > windy["total_heat"] == 0
    ripple = changed(fire, "u", lambda u: u + 0.5 * (-1) ** torch.arange(len(u)))
    assert terms(ripple)["coarse_fields"] < 0.01 * windy["coarse_fields"]


def test_the_long_house_terms_punish_exposure_and_distribution_but_not_which_face(truth, cost, fire):
    true = trajectory(truth, fire)._replace(exposure=truth.exposure(0, 400))
    flux = true.summary.house_flux

    def terms(ours, dose=1.0, above=1.0):
        run = Trajectory([fire], true.summary._replace(house_flux=ours), true.exposure * torch.tensor([dose, above]))
        return [name for name in ("dose", "time_above", "flux_distribution") if cost(name, run, true) > 0]

    assert float(true.exposure[0]) == pytest.approx(391e3, rel=0.01)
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


def test_twins_set_the_dead_zones(truth, tiny_scene, tmp_path):
    """The twin has a tenth more heat release and a fifth more flux than the scene."""
    factors = {"hrrpuv": 1.1, "net_flux": 1.2}
    twins = []
    for gas in (False, True):
        with write_scene(tmp_path / f"{gas}.h5", tiny_scene.scenario, len(tiny_scene), "fds", gas=gas) as writer:
            writer.append(tiny_scene.times, {n: factors.get(n, 1) * tiny_scene.read(n) for n in tiny_scene.frame(0)})
        twins.append(Scene(tmp_path / f"{gas}.h5"))
    domain = Domain(tiny_scene.scenario, Runtime(device="cpu"))
    walls_only, with_gas = (Targets(tiny_scene, domain, twins=[twin]).dead_zones for twin in twins)
    assert (walls_only.dose, walls_only.heat) == (pytest.approx(0.2), DeadZones().heat)
    assert with_gas.heat == pytest.approx(0.097, abs=0.002)  # a little under a tenth, for the 1% of the peak
    assert 0 < with_gas.fields < with_gas.heat < with_gas.flux_distribution < 0.2


def test_fds_own_twins_give_dead_zones_of_a_few_percent(truth, shared_scene):
    walls_only = Targets(truth.scene, truth.domain, twins=[shared_scene("cabin_twin4")]).dead_zones
    assert (walls_only.dose, walls_only.time_above) == pytest.approx((0.046, 0.064), abs=0.005)
    with_gas = Targets(truth.scene, truth.domain, twins=[shared_scene("cabin_twin1")]).dead_zones
    assert all(0.01 < spread < 0.2 and spread != getattr(DeadZones(), name) for name, spread in with_gas)


def test_each_term_counts_by_its_weight_whatever_its_size():
    balance, settings = Balance(), LossSettings()
    for _ in range(10):
        balance.record({"gas": 500.0, "faces": 0.02}, settings)
    terms = {"gas": torch.tensor(500.0, requires_grad=True), "faces": torch.tensor(0.02, requires_grad=True)}
    balance.total(terms, {"gas": 1.0, "faces": 0.5}, settings).backward()
    assert [float(term.grad * term.detach()) for term in terms.values()] == pytest.approx([1.0, 0.5])


@pytest.mark.parametrize(("smallest", "slope"), [(0.15, 1 / 0.15), (0, 1 / 0.01)])
def test_a_total_that_is_all_but_met_is_not_blown_up_to_the_others_size(smallest, slope):
    terms = {name: torch.tensor(0.01, requires_grad=True) for name in ("variance", "house_power")}
    Balance().total(terms, dict.fromkeys(terms, 1.0), LossSettings(smallest_total_size=smallest)).backward()
    assert [float(term.grad) for term in terms.values()] == pytest.approx([100, slope])


def test_conservation_ramps_in_once_the_one_step_loss_levels_off():
    assert Balance().weights(LossSettings(conservation=0.1), 5, 10)["conservation"] == 0.05
    balance, settings = Balance(), LossSettings(plateau_updates=1, conservation=0.1)
    for update, loss in enumerate([1.0, 0.5, 0.4, 0.399], start=1):
        assert balance.weights(settings, update, 10)["conservation"] == 0
        balance.record_one_step(loss)
        balance.end_block(update, settings)
    assert [balance.weights(settings, update, 10)["conservation"] for update in (4, 9, 14, 99)] == [0, 0.05, 0.1, 0.1]
