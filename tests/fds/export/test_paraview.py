"""The VTK files, read by VTK."""

from xml.etree import ElementTree

import numpy as np
import pytest
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkIOXML import vtkXMLMultiBlockDataReader, vtkXMLPolyDataReader

from firenet.fds.export import export_scene
from firenet.fields import FACE_FIELDS
from firenet.grid.blocks import Cell


@pytest.fixture(scope="module")
def series(tiny_scene, tmp_path_factory):
    return export_scene(tiny_scene, "vtk", tmp_path_factory.mktemp("vtk"))


def last_frame(collection, reader, scene):
    steps = list(ElementTree.parse(collection).iter("DataSet"))
    np.testing.assert_allclose([float(step.get("timestep")) for step in steps], scene.times, rtol=1e-6)
    reader.SetFileName(str(collection.parent / steps[-1].get("file")))
    reader.Update()
    return reader.GetOutput()


def test_the_gas_is_one_image_a_block_with_solid_cells_hidden(series, tiny_scene):
    grid, blocks = tiny_scene.scenario.grid, last_frame(series[0], vtkXMLMultiBlockDataReader(), tiny_scene)
    images = [blocks.GetBlock(number) for number in range(blocks.GetNumberOfBlocks())]

    def joined(name):
        return np.concatenate([vtk_to_numpy(image.GetPointData().GetArray(name)) for image in images])

    points = [image.GetPoint(point) for image in images for point in range(image.GetNumberOfPoints())]
    np.testing.assert_allclose(points, grid.corner_positions())
    np.testing.assert_array_equal(joined("temperature"), tiny_scene.read("temperature", -1))
    np.testing.assert_array_equal(joined("velocity").T, [tiny_scene.read(name, -1) for name in "uvw"])
    visible = [image.IsCellVisible(cell) for image in images for cell in range(image.GetNumberOfCells())]
    np.testing.assert_array_equal(visible, grid.cell_kind == Cell.GAS)


def test_each_face_is_a_square_that_faces_the_gas(series, tiny_scene):
    scenario, walls = tiny_scene.scenario, last_frame(series[1], vtkXMLPolyDataReader(), tiny_scene)
    shown = scenario.faces.recorded
    quads = vtk_to_numpy(walls.GetPoints().GetData())[vtk_to_numpy(walls.GetPolys().GetConnectivityArray())]
    quads = quads.reshape(-1, 4, 3)
    np.testing.assert_allclose(quads.mean(axis=1), scenario.faces.centres(scenario.grid)[shown])
    area_vectors = np.cross(quads[:, 2] - quads[:, 0], quads[:, 3] - quads[:, 1]) / 2
    np.testing.assert_allclose(area_vectors, (scenario.faces.normals * scenario.face_areas[:, None])[shown])
    for field in FACE_FIELDS:
        found = vtk_to_numpy(walls.GetCellData().GetArray(field.name))
        np.testing.assert_array_equal(found, tiny_scene.read(field.name, -1)[shown])
