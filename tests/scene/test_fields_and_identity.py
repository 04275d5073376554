"""What a scene file says of itself: its fields, what made it, and which run it is."""

import json
import pickle
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from rich.console import Console

import firenet
from firenet.errors import FireNetError
from firenet.evaluation import evaluate, print_table, write_report
from firenet.fds import import_case
from firenet.fds.export import export_scene
from firenet.fields import CORE, FieldSet
from firenet.scene import Provenance, Scene, describe, write_scene
from tests.conftest import DATA
from tests.evaluation.doctored import saved
from tests.fds.helpers import replace_text

NEW_LINES = {
    "GAS_FIELDS = (\n": 'Field("soot", "corner", "change", "S", "kg/m3", "SOOT DENSITY", "rho", 1e-4, 2**-20, 0.0),\n',
    "WALL_FIELDS = (\n": 'Field("mass", "face", "change", "M", "kg/m2", "SURFACE DENSITY", "dens", 1.0, 2**-8, 0.0),\n',
}
WITH_NEW_LINES = """
import sys, firenet
sooty, plain, old = sys.argv[1:]
assert firenet.check_input(plain + "/tiny.fds").usable
for name, run in (("sooty.h5", sooty), ("plain.h5", plain)):
    firenet.import_case(run, name)
assert "soot" not in firenet.open_scene(old).frame(0)
"""


def test_a_new_field_is_one_line_in_the_table_and_its_scenes_open_without_that_line(tiny_case, tiny_scene, tmp_path):
    package = shutil.copytree(
        Path(firenet.__file__).parent, tmp_path / "firenet", ignore=shutil.ignore_patterns("data")
    )
    for table, line in NEW_LINES.items():
        replace_text(package / "fields.py", f"\n{table}", f"\n{table}{line}")
    sooty = shutil.copytree(tiny_case, tmp_path / "sooty")
    entries = (sooty / "tiny.smv").read_text().split("\n\n")
    copies = [entry.replace(" MIXTURE FRACTION", " SOOT DENSITY") for entry in entries if " MIXTURE FRACTION" in entry]
    (sooty / "tiny.smv").write_text("\n\n".join(entries + copies))
    arguments = sooty, tiny_case, DATA / "format_1.h5"
    subprocess.run([sys.executable, "-c", WITH_NEW_LINES, *arguments], cwd=tmp_path, check=True)

    scene = Scene(tmp_path / "sooty.h5")
    assert Scene(tmp_path / "plain.h5").fields.by_name.keys() - CORE.by_name.keys() == {"mass"}
    assert scene.fields.by_name["soot"].unit == "kg/m3"
    np.testing.assert_array_equal(scene.frame(5)["soot"], tiny_scene.read("mixture_fraction", 5))
    assert scene.read("mass", 0).max() == pytest.approx(0.1 * 1300, rel=0.01)  # the soil under the grass
    assert evaluate(scene, tiny_scene).ratios["house_dose_ratio"] == 1
    assert firenet.to_hetero_data(scene)["corner"].x.shape[1] == len(CORE.gas) + 1
    assert "SOOT DENSITY" in export_scene(scene, "fds", tmp_path / "fds")[0].read_text()
    export_scene(scene, "vtk", tmp_path / "vtk")
    assert 'Name="soot"' in (tmp_path / "vtk/tiny_vtk/gas_0000_1.vti").read_text()


def test_a_field_whose_name_is_markup_is_refused(tiny_scene, tmp_path):
    field = replace(CORE.wall[0], name='a"><b')
    fields = FieldSet(CORE.gas, (*CORE.wall, field))
    values = {name: tiny_scene.read(name, slice(1)) for name in CORE.by_name}
    with write_scene(tmp_path / "odd.h5", tiny_scene.scenario, 1, "prediction", fields=fields) as writer:
        writer.append(tiny_scene.times[:1], values | {field.name: values["dose"]})
    with pytest.raises(FireNetError, match="not a plain word"):
        Scene(tmp_path / "odd.h5")


def test_a_prediction_shows_what_made_it_wherever_it_goes(tiny_scene, tmp_path):
    made_by = Provenance("runs/<b>.safetensors", "c0ffee", "9.8.7", ("wind of 18 m/s, above [bold]7",))
    scene = saved(tiny_scene, tmp_path / "prediction.h5", provenance=made_by)
    assert (scene.provenance, tiny_scene.provenance) == (made_by, None)
    evaluation, console = evaluate(scene, tiny_scene), Console(record=True, width=200)
    print_table(evaluation, console)
    write_report(evaluation, tmp_path / "report.html")
    report = (tmp_path / "report.html").read_text("utf-8")
    for text in (json.dumps(describe(scene)), json.dumps(evaluation.to_json()), console.export_text(), report):
        assert all(part in text for part in (".safetensors", "c0ffee", "9.8.7", *made_by.extrapolated))
    assert "runs/&lt;b&gt;" in report
    assert "EXTRAPOLATED, by <b>.safetensors" in export_scene(scene, "fds", tmp_path / "fds")[0].read_text()


@pytest.mark.parametrize("storage", ["lossless", "16-bit"])
def test_a_scene_that_ends_early_holds_just_its_frames(tiny_scene, tmp_path, storage):
    with write_scene(tmp_path / "short.h5", tiny_scene.scenario, 400, "prediction", storage) as writer:
        writer.append(tiny_scene.times[:3], {name: tiny_scene.read(name, slice(3)) for name in CORE.by_name})
        writer.end_early()
    scene = Scene(tmp_path / "short.h5")
    assert (len(scene), scene.ended_early, tiny_scene.ended_early) == (3, True, False)
    np.testing.assert_allclose(scene.read("temperature"), tiny_scene.read("temperature", slice(3)), atol=0.25)


def test_a_fingerprint_follows_the_contents_and_not_the_file(tiny_case, tiny_scene, tmp_path):
    same = [shutil.copy(tiny_scene.path, tmp_path / "copy.h5"), import_case(tiny_case, tmp_path / "again.h5")]
    assert {Scene(path).fingerprint for path in same} == {tiny_scene.fingerprint}
    with write_scene(tmp_path / "twin.h5", tiny_scene.scenario, len(tiny_scene), "fds") as writer:
        writer.write_totals(tiny_scene.totals())
        values = {name: tiny_scene.read(name) for name in CORE.by_name}
        writer.append(tiny_scene.times, values | {"incident_flux": 1.001 * values["incident_flux"]})
    others = [
        tmp_path / "twin.h5",
        import_case(tiny_case, tmp_path / "rounded.h5", "16-bit"),
        import_case(tiny_case, tmp_path / "shed.h5", house=["house 1", "shed 1"]),
        DATA / "format_1.h5",
    ]
    assert len({tiny_scene.fingerprint, *(Scene(path).fingerprint for path in others)}) == 5


def test_a_pickled_scene_opens_its_file_from_any_folder(tiny_scene, tmp_path, monkeypatch):
    monkeypatch.chdir(tiny_scene.path.parent)
    pickled = pickle.dumps(Scene(tiny_scene.path.name))
    monkeypatch.chdir(tmp_path)
    np.testing.assert_array_equal(pickle.loads(pickled).read("dose"), tiny_scene.read("dose"))
