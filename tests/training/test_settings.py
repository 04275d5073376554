from functools import reduce
from pathlib import Path

import pytest
import yaml

from firenet import FireNetError, load_settings
from firenet.records import setting_names
from firenet.training import TrainSettings

CLEAN = "# a run\nscenes: [cabin]\nmodel:\n  preset: small\noptimiser:\n  learning_rate: 0.001\n"


@pytest.mark.parametrize("path", sorted(Path("configs").glob("*.yaml")), ids=str)
def test_each_config_is_a_preset(path):
    assert load_settings(path) == load_settings(path.stem)


@pytest.mark.parametrize(
    "contents",
    [
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("0.001", "1e-3").encode(),
        CLEAN.replace("a run", "étude à 20 °C").encode("cp1252"),
        CLEAN.replace("[cabin]", "cabin").replace("model:\n  preset", "model.preset").encode(),
        CLEAN.replace("  preset", "  face_width: 64\n  preset").encode(),
        (CLEAN + "loss:\n  # gas: 2\n").encode(),
    ],
)
def test_a_config_as_people_save_it_reads_as_the_clean_one(contents, tmp_path):
    (tmp_path / "clean.yaml").write_text(CLEAN)
    (tmp_path / "saved.yaml").write_bytes(contents)
    assert load_settings(tmp_path / "saved.yaml") == load_settings(tmp_path / "clean.yaml")


def test_overrides_change_only_what_they_name():
    base = load_settings("cpu")
    changed = load_settings(
        base, ["backend=graph", "loss.gas=2e-1", "model={face_width: 8}", "output=2027-01-02", "scenes=007"]
    )
    assert (changed.backend, changed.loss.gas, changed.model.face_width) == ("graph", 0.2, 8)
    assert (changed.output, changed.scenes) == ("2027-01-02", ("007",))
    for typed in ("runs/try #2", "*.h5", "[2024] lot.h5", "a: b"):
        assert load_settings(base, [f"scenes={typed}", f"output={typed}"]) == load_settings(
            base, {"scenes": [typed], "output": typed}
        )
    assert (changed.model.widths, changed.optimiser) == (base.model.widths, base.optimiser)
    assert load_settings(base, ["model.face_width=8", "model.preset=full"]).model.face_width == 8
    assert load_settings(base, ["model.preset=full"]).model.widths == (32, 128, 256, 256)


@pytest.mark.parametrize(
    ("text", "overrides", "message"),
    [
        ("bakend: dense", [], r"bad.yaml: unknown setting bakend \(did you mean backend\?\)"),
        ("seed: 0", ["learning_rate=1"], r"did you mean optimiser.learning_rate\?"),
        ("seed: 0", ["loss.gas=-1"], "loss.gas is '-1': Input should be greater than or equal to 0"),
        ("seed: 0", ["loss.gas=nan"], "loss.gas is 'nan'.*finite"),
        ("seed: 0", ["loss.gass=1"], r"unknown setting loss.gass \(did you mean loss.gas\?\)"),
        ("seed: 0", ["model.levels=[16, 4]"], "model.levels.*rising order"),
        ("seed: 0", ["backend"], "key=value"),
        ("seed: 0", ["curriculum.stages=[]"], "curriculum.stages"),
        ("seed: 1\nseed: 2", [], "seed is given twice.*line 2"),
        ("model:\n\tpreset: small", [], "bad.yaml is not valid YAML.*line 2"),
        ("seed: !!python/object/apply:os.getpid []", [], "bad.yaml"),
        ("a: &a [1]\nb: *a", [], "aliases"),
        ("[" * 5000, [], "bad.yaml is not valid YAML"),
        ("", [], "holds no settings"),
        ("just words", [], "holds no settings"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_setting_is_named(text, overrides, message, tmp_path):
    (tmp_path / "bad.yaml").write_text(text)
    with pytest.raises(FireNetError, match=message):
        load_settings(tmp_path / "bad.yaml", overrides)


def test_the_manual_lists_every_setting_and_its_default():
    page = Path("docs/settings.md").read_text("utf-8")
    assert [name for name in setting_names(TrainSettings) if f"`{name}`" not in page] == []
    for name in setting_names(TrainSettings):
        default = reduce(getattr, name.split("."), TrainSettings())
        if isinstance(default, int | float) and not isinstance(default, bool):
            assert float(page.partition(f"| `{name}` |")[2].partition("|")[0]) == default, name


def test_a_tilde_in_a_config_is_the_home_folder():
    settings = load_settings("cpu", ["output=~/runs", "scenes=[~/a.h5]"])
    assert (settings.output, *settings.scenes) == (str(Path.home() / "runs"), str(Path.home() / "a.h5"))


def test_the_settings_of_0_3_0_are_read_under_their_former_names():
    former = ["curriculum.stages=[{updates: 1, steps: 2, relays: [4]}]", "curriculum.relay_tolerance=0.3"]
    settings = load_settings("cpu", [*former, "data.resident_scenes=7", "model.clean_inputs=true"])
    assert (settings.curriculum.stages[0].pushforward, settings.curriculum.pushforward_tolerance) == ((4,), 0.3)
    assert settings.data.cached_scenes == 7


def test_a_networks_own_options_keep_their_types_through_a_config(tmp_path):
    settings = load_settings("cpu", ["model.options={heads: 4, sizes: [1, 2.5], kind: local}", "model.options.on=true"])
    assert settings.model.options == {"heads": 4, "sizes": [1, 2.5], "kind": "local", "on": True}
    (tmp_path / "again.yaml").write_text(yaml.safe_dump(settings.model_dump(mode="json")))
    assert load_settings(tmp_path / "again.yaml") == settings
