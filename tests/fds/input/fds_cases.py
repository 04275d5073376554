"""Small inputs that FDS has run. `tests/data/fds_forcing.json` holds what it gave, by the same names."""

import struct

import numpy as np


def _open(*sides):
    return "".join(f"&VENT DB='{side}', SURF_ID='OPEN' /\n" for side in sides)


MESHES = "&MESH IJK=4,8,6, XB=0,4,0,8,0,6 /\n&MESH IJK=4,8,6, XB=4,8,0,8,0,6 /\n"
WOOD = "&REAC FUEL='WOOD', C=3.4, H=6.2, O=2.5, HEAT_OF_COMBUSTION=20000 /\n"
YARD = MESHES + WOOD + _open("XMIN", "XMAX", "YMIN", "YMAX", "ZMAX")

_FIRE = (
    YARD
    + """&TIME T_END=6, DT=0.02 /
&RAMP ID='rise', T=0, F=0 /
&RAMP ID='rise', T=4, F=1 /
&DEVC ID='at 1', XYZ=1,1,1, QUANTITY='TIME', SETPOINT=1 /
&DEVC ID='at 3', XYZ=1,1,1, QUANTITY='TIME', SETPOINT=3 /
&DEVC ID='until 4', XYZ=1,1,1, QUANTITY='TIME', SETPOINT=4, INITIAL_STATE=T /
&SURF ID='quick', HRRPUA=20, TAU_Q=0.01 /
&SURF ID='slow', HRRPUA=20, RAMP_Q='rise' /
"""
)
_STRIP = "&VENT XB=3,5,0,8,0,0, "
_TORCH = "&PART ID='torch', SURF_ID='torch', STATIC=T, AGE=3 /\n&SURF ID='torch', GEOMETRY='SPHERICAL', RADIUS=0.2, "
_BURNERS = {
    "on a timer": _STRIP + "SURF_ID='quick', DEVC_ID='at 1' /",
    "off on a timer": _STRIP + "SURF_ID='slow', DEVC_ID='until 4' /",
    "ramp from the switch": _STRIP + "SURF_ID='slow', DEVC_ID='at 3' /",
    "duration from the switch": "&SURF ID='b', HRRPUA=20, BURN_DURATION=2 /\n"
    + _STRIP
    + "SURF_ID='b', DEVC_ID='at 1' /",
    "between two timers": "&CTRL ID='c', FUNCTION_TYPE='ALL', INPUT_ID='at 1','until 4', LATCH=F /\n"
    + _STRIP
    + "SURF_ID='quick', CTRL_ID='c' /",
    "latched": "&CTRL ID='c', FUNCTION_TYPE='ALL', INPUT_ID='at 1','until 4' /\n"
    + _STRIP
    + "SURF_ID='quick', CTRL_ID='c' /",
    "either timer, inverted": "&CTRL ID='c', FUNCTION_TYPE='ANY', INPUT_ID='at 3','at 1', INITIAL_STATE=T /\n"
    + _STRIP
    + "SURF_ID='quick', CTRL_ID='c' /",
    "delayed": "&CTRL ID='c', FUNCTION_TYPE='TIME_DELAY', INPUT_ID='at 1', DELAY=1.5 /\n"
    + _STRIP
    + "SURF_ID='quick', CTRL_ID='c' /",
    "twice on a schedule": "".join(f"&RAMP ID='s', T={t}, F={f} /\n" for t, f in enumerate((-1, 1, 1, -1, 1, 1, -3)))
    + "&CTRL ID='c', FUNCTION_TYPE='CUSTOM', INPUT_ID='at 1', RAMP_ID='s' /\n"
    + _STRIP
    + "SURF_ID='slow', CTRL_ID='c' /",
    "two vents of one surface": "&VENT XB=1,2,0,8,0,0, SURF_ID='quick', DEVC_ID='at 3' /\n"
    + _STRIP
    + "SURF_ID='quick' /",
    "spreading from a point": _STRIP + "SURF_ID='quick', XYZ=3,0,0, SPREAD_RATE=1.5 /",
    "spreading from the middle": _STRIP + "SURF_ID='slow', SPREAD_RATE=1 /",
    "spreading after a timer": _STRIP + "SURF_ID='quick', SPREAD_RATE=1, DEVC_ID='at 1' /",
    "spreading over a surface": "&SURF ID='b', HRRPUA=20, BURN_DURATION=2, SPREAD_RATE=1, XYZ=2,2,0 /\n"
    "&OBST XB=2,6,2,4,0,2, SURF_ID='b' /",
    "particles on a timer": _TORCH
    + "HRRPUA=50, RAMP_Q='rise' /\n&INIT PART_ID='torch', XB=1,3,1,3,0,1, N_PARTICLES_PER_CELL=2, DEVC_ID='at 1' /",
    "spreading over particles": _TORCH
    + "HRRPUA=50, SPREAD_RATE=3, XYZ=0,0,0 /\n"
    + "&INIT PART_ID='torch', XB=1,2,0,8,0,1, N_PARTICLES_PER_CELL=1, CELL_CENTERED=T /",
    "a ring of particles": _TORCH
    + "HRRPUA=50 /\n&INIT PART_ID='torch', XYZ=3.7,4,0.5, SHAPE='RING', RADIUS=2, N_PARTICLES=12, UNIFORM=T /",
    "a line of particles": _TORCH + "HRRPUA=50 /\n&INIT PART_ID='torch', XYZ=0.5,4.5,0.5, DX=1, N_PARTICLES=12 /",
    "heat, which no timer switches": "&INIT XB=1,3,1,3,0,1, HRRPUV=20, DEVC_ID='at 3' /",
}
BURNERS = {name: _FIRE + records for name, records in _BURNERS.items()}

_LEAVES = (
    YARD
    + """&TIME T_END=1 /
&SPEC ID='WATER VAPOR' /
&MATL ID='leaf', DENSITY=500, CONDUCTIVITY=0.2, SPECIFIC_HEAT=1.5 /
&MATL ID='pith', DENSITY=100, CONDUCTIVITY=0.2, SPECIFIC_HEAT=1.5 /
&PART ID='leaf', SURF_ID='leaf', STATIC=T /
&OBST XB=5,7,1,3,0,3 /
&SURF ID='leaf', MATL_ID='leaf', GEOMETRY='CYLINDRICAL', LENGTH=0.1, SURFACE_VOLUME_RATIO=8000, """
)
_DENSE = "N_PARTICLES=4000, MASS_PER_VOLUME=2, DRY=T /"
_VEGETATION = {
    "a small cone": "/\n&INIT PART_ID='leaf', XYZ=2,4,1, SHAPE='CONE', RADIUS=0.75, HEIGHT=1.5, " + _DENSE,
    "a thin cylinder": "/\n&INIT PART_ID='leaf', XYZ=2,4,0, SHAPE='CYLINDER', RADIUS=0.6, HEIGHT=4, " + _DENSE,
    "a hollow cone": "/\n&INIT PART_ID='leaf', XYZ=4,5,0, SHAPE='CONE', RADIUS=2, INNER_RADIUS=1, HEIGHT=5, " + _DENSE,
    "a cone cut by the domain": "/\n&INIT PART_ID='leaf', XYZ=0.5,4,0, SHAPE='CONE', RADIUS=2, HEIGHT=5, " + _DENSE,
    "a box partly in a solid": "/\n&INIT PART_ID='leaf', XB=3,6,1,4,0,4, " + _DENSE,
    "a box without a count": "/\n&INIT PART_ID='leaf', XB=1,3,2,6,0,2, MASS_PER_VOLUME=2 /",
    "cells partly in a solid": "/\n&INIT PART_ID='leaf', XB=3,6,1,4,0,3.5, N_PARTICLES_PER_CELL=1, MASS_PER_VOLUME=2 /",
    "thickness beside a ratio": "THICKNESS=0.01 /\n&INIT PART_ID='leaf', XB=1,3,2,6,0,2, N_PARTICLES=100 /",
    "two layers": "MATL_ID(2,1)='pith', THICKNESS=0.01,0.02 /\n&INIT PART_ID='leaf', XB=1,3,2,6,0,2, N_PARTICLES=100 /",
    "voxels": "/\n&INIT PART_ID='leaf', BULK_DENSITY_FILE='crown.bdf', BULK_DENSITY_FACTOR=0.5 /",
    "moist voxels": "MOISTURE_CONTENT=0.5 /\n&INIT PART_ID='leaf', BULK_DENSITY_FILE='crown.bdf' /",
}
VEGETATION = {name: _LEAVES + records for name, records in _VEGETATION.items()}


def write_voxels(path):
    """A crown of 0.75 m voxels that straddles both meshes and a solid, and is denser higher up."""

    def record(layout, *values):
        length = struct.pack("<i", struct.calcsize(layout))
        return length + struct.pack(layout, *values) + length

    centres = (np.indices((5, 4, 4)).reshape(3, -1).T + 0.5) * 0.75 + (2.6, 1.2, 0.4)
    header = record("<6d", 2.6, 6.35, 1.2, 4.2, 0.4, 3.4) + record("<3d", 0.75, 0.75, 0.75) + record("<i", len(centres))
    path.write_bytes(header + b"".join(record("<3d", *centre) + record("<d", centre[2]) for centre in centres))


PROBE, HEIGHTS = (0.001, 7.999), (1.5, 4.5)
_TUNNEL = MESHES + "&TIME T_END=3 /\n&RAMP ID='r', T=0, F=0 /\n&RAMP ID='r', T=6, F=1 /\n"
_FROM_WEST = _open("XMAX") + "&VENT DB='XMIN', SURF_ID='in' /\n&SURF ID='in', "
_INLETS = {
    "even": _FROM_WEST + "VEL=-4 /",
    "by volume": _FROM_WEST + "VOLUME_FLOW=-96 /",
    "rising in time": _FROM_WEST + "VEL=-4, RAMP_V='r' /",
    "atmospheric": _FROM_WEST + "VEL=-4, PROFILE='ATMOSPHERIC', Z0=2, PLE=0.25 /",
    "with a profile of its own": _FROM_WEST + "VEL=-4, PROFILE='RAMP', RAMP_V_Z='r' /",
    "on every mesh's side": _open("XMAX") + "&VENT MB='XMIN', SURF_ID='in' /\n&SURF ID='in', VEL=-4 /",
    "from the north": _open("YMIN") + "&VENT PBY=8, SURF_ID='in' /\n&SURF ID='in', VEL=-3 /",
    "at an angle": _open("XMAX", "YMIN")
    + "&VENT DB='XMIN', SURF_ID='west' /\n&SURF ID='west', VEL=-4, VEL_T=-2,0 /\n"
    + "&VENT DB='YMAX', SURF_ID='north' /\n&SURF ID='north', VEL=-2, VEL_T=4,0 /",
    "an unstable surface layer": _open("XMIN", "XMAX", "YMIN", "YMAX", "ZMAX") + "&WIND SPEED=4, L=-50, Z_REF=2 /",
    "a stable surface layer": _open("XMIN", "XMAX", "YMIN", "YMAX", "ZMAX") + "&WIND U_STAR=0.3, L=100, Z_0=0.1 /",
}
INLETS = {name: _TUNNEL + records for name, records in _INLETS.items()}

_FUELS = [
    "&REAC FUEL='PROPANE' /",
    "&REAC FUEL='METHANE', SOOT_YIELD=0.01 /",
    "&REAC FUEL='N-HEPTANE', SOOT_YIELD=0.037, CO_YIELD=0.01 /",
    "&REAC FUEL='ETHANOL' /",
    "&REAC FUEL='HYDROGEN' /",
    "&REAC FUEL='TOLUENE', SOOT_YIELD=0.18, N_SIMPLE_CHEMISTRY_REACTIONS=2 /",
    "&REAC FUEL='PROPANE', EPUMO2=12000 /",
    "&REAC FUEL='PROPANE', HEAT_OF_COMBUSTION=46000, IDEAL=T, SOOT_YIELD=0.1, CO_YIELD=0.05 /",
    "&REAC FUEL='FOAM', C=1, H=1.7, O=0.3, N=0.08, SOOT_YIELD=0.1, HCN_YIELD=0.01 /",
    "&SPEC ID='PULP', FORMULA='C6H10O5' /\n&REAC FUEL='PULP' /",
    "&SPEC ID='PULP', FORMULA='C6H10O5', ENTHALPY_OF_FORMATION=-900 /\n&REAC FUEL='PULP' /",
]
_POOL = "\n&SURF ID='pool', HRRPUA=1, TAU_Q=0.01 /\n&VENT XB=1,2,1,2,0,0, SURF_ID='pool' /"
FUELS = {records: MESHES + _open("ZMAX") + records + _POOL for records in _FUELS}
"""Their heat is 1 kW over the mass that FDS releases."""
