import shutil

import pytest

from firenet.errors import FireNetError
from firenet.fds import import_case, read_scenario
from firenet.scene import Scene


@pytest.fixture
def scenario_of(tmp_path):
    """Reads the text of an input file."""

    def read(text, **options):
        (tmp_path / "case.fds").write_text(text)
        return read_scenario(tmp_path / "case.fds", **options)

    return read


@pytest.fixture
def case(tiny_case, tmp_path):
    """A copy of `tiny` that a test may edit."""
    return shutil.copytree(tiny_case, tmp_path / "my run")


@pytest.fixture
def import_edited(case, tmp_path):
    return lambda **options: Scene(import_case(case, tmp_path / "edited.h5", **options))


@pytest.fixture
def refusal(case, tmp_path):
    """The message with which the edited copy is refused. Nothing may be left behind."""

    def message():
        with pytest.raises(FireNetError) as caught:
            import_case(case, tmp_path / "edited.h5")
        assert list(tmp_path.iterdir()) == [case]
        return str(caught.value)

    return message
