import base64
import io
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pytest
from PIL import Image
from rich.console import Console

from firenet.errors import FireNetError
from firenet.evaluation import evaluate, print_table, save_picture, write_report
from firenet.evaluation.rasters import cut_through_fire, house_net
from firenet.grid.faces import Role
from firenet.scene.forcing import Ramp, Wind
from tests.evaluation.doctored import Doctored, from_frame, saved

MARKUP = "</title><script>alert(1)</script>[/bold]"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    def images(self, title):
        sources = [found["src"] for _, found in self.tags if found.get("alt", "").startswith(title)]
        return [np.array(Image.open(io.BytesIO(base64.b64decode(source.split(",")[1])))) for source in sources]


@pytest.fixture(scope="module")
def evaluation(tiny_scene, tmp_path_factory):
    """A prediction that blows up at frame 6, of a scene with markup for names."""
    names = (MARKUP,) * len(tiny_scene.scenario.obstruction_names)
    scenario = replace(tiny_scene.scenario, name=MARKUP, title=MARKUP, obstruction_names=names)
    truth = saved(tiny_scene, tmp_path_factory.mktemp("report") / "truth.h5", scenario, origin="fds")
    blown = dict.fromkeys(("temperature", "hrrpuv", "net_flux"), from_frame(6, np.nan))
    return evaluate(Doctored(truth, origin="prediction", **blown), truth, [truth])


@pytest.fixture(scope="module")
def page(evaluation):
    path = evaluation.truth.path.with_name("report.html")
    write_report(evaluation, path)
    return Page(path)


def test_the_report_holds_every_check_and_loads_nothing(page, evaluation):
    links = [found[name] for _, found in page.tags for name in ("src", "href") if name in found]
    assert links and all(link.startswith(("data:", "#")) for link in links)
    assert all(metric.label in page.text for check in evaluation.checks.values() for metric in check.figures)


def test_titles_and_ids_stay_text(page, evaluation):
    assert [tag for tag, _ in page.tags].count("script") == 1 and MARKUP in page.text
    console = Console(file=io.StringIO(), width=200)
    print_table(evaluation, console)
    assert MARKUP in console.file.getvalue()


@pytest.mark.parametrize("title", ["Gas temperature", "Net flux"])
def test_the_animations_part_at_the_frame_where_the_prediction_does(page, evaluation, title):
    true, predicted = (image.reshape(len(evaluation.truth), -1) for image in page.images(title))
    assert (true != predicted).any(axis=1).argmax() == 6


def test_a_report_is_not_overwritten_unasked(page, evaluation):
    with pytest.raises(FireNetError, match="already exists"):
        write_report(evaluation, evaluation.truth.path.with_name("report.html"))


def test_wall_data_alone_gives_a_report_of_the_house(tiny_scene, tmp_path):
    walls = saved(tiny_scene, tmp_path / "walls.h5", gas=False, origin="fds")
    write_report(evaluate(walls, walls), tmp_path / "report.html")
    page = Page(tmp_path / "report.html")
    assert len(page.images("Dose")) == 2 and not page.images("Gas temperature")


def test_the_picture_is_a_png(evaluation, tmp_path):
    save_picture(evaluation.prediction, evaluation.truth, tmp_path / "picture.png")
    assert Image.open(tmp_path / "picture.png").format == "PNG"


@pytest.mark.parametrize(("bearing", "axis", "sign"), [(270, 0, 1), (90, 0, -1), (180, 1, 1)])
def test_the_cut_runs_downwind_and_from_the_top_down(tiny_scene, bearing, axis, sign):
    scene = Doctored(tiny_scene)
    scene.scenario = replace(scene.scenario, wind=Wind(speed=Ramp.constant(3), direction=Ramp.constant(bearing)))
    cut, positions = cut_through_fire(scene, 40), scene.scenario.grid.corner_positions()
    rows, columns = cut.solid.shape
    np.testing.assert_allclose(np.diff(cut.sample(positions[:, axis]), axis=1), sign * cut.length_m / columns)
    np.testing.assert_allclose(np.diff(cut.sample(positions[:, 2]), axis=0), -cut.height_m / rows)


def test_the_unfolded_house_shows_every_face_with_each_wall_on_its_own_side(cabin_scene):
    faces = cabin_scene.scenario.faces
    house = np.flatnonzero(faces.role == Role.HOUSE)
    net = house_net(cabin_scene.scenario, house, 100)
    assert set(net.ravel()) == {-1, *house}
    edges = (net[:, 0], net[:, -1], net[-1], net[0])
    assert [set(faces.orientation[edge[edge >= 0]]) for edge in edges] == [{-1}, {1}, {-2}, {2}]
