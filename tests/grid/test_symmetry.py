import numpy as np
import pytest

from firenet.grid.symmetry import SYMMETRIES, Symmetry


@pytest.mark.parametrize("symmetry", SYMMETRIES, ids=str)
def test_each_symmetry_maps_back_bit_for_bit(symmetry, tiny_scene):
    grid, faces = tiny_scene.scenario.grid, tiny_scene.scenario.faces
    turned, back = symmetry.turn_grid(grid), symmetry.inverse
    temperature, velocity = tiny_scene.read("temperature", 8), np.stack([tiny_scene.read(n, 8) for n in "uvw"], axis=1)
    assert back.turn_corners(turned, symmetry.turn_corners(grid, temperature)).tobytes() == temperature.tobytes()
    assert back.turn_vectors(symmetry.turn_vectors(velocity)).tobytes() == velocity.tobytes()
    assert back.turn_grid(turned).blocks == grid.blocks
    np.testing.assert_array_equal(back.turn_grid(turned).cell_kind, grid.cell_kind)
    returned = back.turn_faces(turned, symmetry.turn_faces(grid, faces))
    np.testing.assert_array_equal([returned.cell, returned.orientation], [faces.cell, faces.orientation])


@pytest.mark.parametrize("symmetry", SYMMETRIES, ids=str)
def test_corners_and_faces_move_with_the_grid(symmetry, tiny_scene):
    grid, faces = tiny_scene.scenario.grid, tiny_scene.scenario.faces
    turned, order = symmetry.turn_grid(grid), symmetry.turn_corners(grid, np.arange(grid.corner_count))
    np.testing.assert_allclose(turned.corner_positions(), grid.corner_positions()[order] @ symmetry.matrix.T)
    np.testing.assert_allclose(
        symmetry.turn_faces(grid, faces).centres(turned), faces.centres(grid) @ symmetry.matrix.T
    )


def test_every_wind_is_brought_within_45_degrees_of_x():
    used = set()
    for angle in np.radians(np.arange(0, 360, 7.5)):
        wind = np.array([np.cos(angle), np.sin(angle)])
        used.add(symmetry := Symmetry.for_wind(*wind))
        u, v = symmetry.turn_vectors(wind)
        assert -1e-9 <= v <= u + 1e-9
    assert used == set(SYMMETRIES)
    assert Symmetry.for_wind(0.0, 0.0) == Symmetry()
