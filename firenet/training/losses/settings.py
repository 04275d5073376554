"""The loss terms' weights. Each term is divided by its running size, so a weight is a relative importance."""

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from firenet.records import Record


class DeadZones(Record):
    """Relative errors that cost nothing in a long rollout. A scene's twins replace these with their own spread."""

    heat: NonNegativeFloat = 0.10
    """For totals over the domain."""
    fields: NonNegativeFloat = 0.10
    """For totals and means in 16 m cells."""
    dose: NonNegativeFloat = 0.06
    """For the house's dose."""
    time_above: NonNegativeFloat = 0.06
    """For its area × time above 40 kW/m²."""
    flux_distribution: NonNegativeFloat = 0.10
    """For the distribution of the flux over it."""


class LossSettings(Record):
    gas: NonNegativeFloat = 1.0
    """Short windows: hot-weighted Huber on every corner."""
    faces: NonNegativeFloat = 0.5
    """Short windows: hot-weighted Huber on every face."""
    rms: NonNegativeFloat = 0.0
    """Short windows: the rms error of T, U, V and W in their own units, with every corner alike, as in check 3."""
    overlap: NonNegativeFloat = 0.1
    """Short windows: overlap of the hot regions at 4 and 16 m."""
    exceedance: NonNegativeFloat = 0.1
    """Short windows: which house faces are above 40 kW/m², and for how long."""
    pooled_heat: NonNegativeFloat = 0.1
    """Short windows: heat release at 4 m."""
    variance: NonNegativeFloat = 0.0
    """Windows of 4 steps or more: how much the gas fluctuates over the window, at 4 m."""
    house_power: NonNegativeFloat = 0.0
    """Short windows of 4 steps or more: the net heat into the whole house, on a linear scale."""
    dose: NonNegativeFloat = 0.25
    """Long rollouts: the house's dose."""
    time_above: NonNegativeFloat = 0.25
    """Long rollouts: the house's area × time above 40 kW/m²."""
    flux_distribution: NonNegativeFloat = 0.25
    """Long rollouts: the distribution of the flux over the house."""
    total_heat: NonNegativeFloat = 0.5
    """Long rollouts: the domain's heat release."""
    coarse_fields: NonNegativeFloat = 0.5
    """Long rollouts: every gas field's mean in 16 m cells."""
    cold: NonNegativeFloat = 0.3
    """Cold windows: any departure from ambient, but for the velocities."""
    conservation: NonNegativeFloat = 0.1
    """Short and long, once ramped in: HRR, E_s and M_Z in 16 m cells and the domain, and each vapour's release."""
    huber_width: PositiveFloat = 1.0
    """The error, in typical changes of a step, at which `gas`, `faces` and `cold` turn from quadratic to linear."""
    ground_flux_weight: NonNegativeFloat = 0.1
    """Of the fluxes on the ground, against those on buildings."""
    plateau_updates: PositiveInt = 1000
    """The 1-step loss is averaged over blocks of this many updates."""
    plateau_gain: float = Field(default=0.02, ge=0, lt=1)
    """It has levelled off when a block gains less than this share on the one before."""
    ramp_updates: PositiveInt = 2000
    """From then, conservation reaches its weight over this many updates."""
    size_decay: float = Field(default=0.99, ge=0, lt=1)
    """Of the running average of each term's size."""
    smallest_size: PositiveFloat = 1e-3
    """No term is divided by less, so one that is all but met does not take over."""
    dead_zones: DeadZones = DeadZones()
