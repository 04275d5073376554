import contextlib
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from firenet.errors import FireNetError
from firenet.fds import read_scenario
from firenet.fds.input.deck import Deck
from firenet.fds.input.namelist import parse, skipped_records
from tests.fds.helpers import MESH, assert_same

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=100)


def record(text):
    (only,) = parse(text, "case.fds")
    return only


def test_only_an_ampersand_at_the_start_of_a_line_begins_a_record():
    text = "R&D, it's\nc &OBST ID='a' /\n\t&OBST ID='b' /\n&obst ID='c' /\n"
    text += "  &OBST ID='d' / &OBST ID='e' /\n&TAIL\n&OBST ID='f'/"
    assert [each.text("ID") for each in parse(text, "") if each.group == "OBST"] == ["d", "f"]
    assert skipped_records(text) == [3, 4]


@pytest.mark.parametrize(
    ("body", "elements"),
    [
        ("a=1 2,3", {(1, 1): "1", (2, 1): "2", (3, 1): "3"}),
        ("A=2*'x',,y", {(1, 1): "x", (2, 1): "x", (4, 1): "y"}),
        ("A=2* 5", {(3, 1): "5"}),
        ("A(1,1)='p','q'", {(1, 1): "p", (2, 1): "q"}),
        ("A(2,1:2)='p','q'", {(2, 1): "p", (2, 2): "q"}),
        ("A( 1, : ) = 1,2 A(-3)=T", {(1, 1): "1", (1, 2): "2", (-3, 1): "T"}),
        ("A='it''s a/b & c!' ! not / the end\n", {(1, 1): "it's a/b & c!"}),
    ],
)
def test_values_fill_elements_as_in_fortran(body, elements):
    assert record(f"&SURF {body} /").values == {"A": elements}


@seeded
@given(
    st.lists(st.floats(-1e9, 1e9), min_size=1, max_size=6),
    st.text(st.characters(exclude_characters="\n"), max_size=12),
    st.sampled_from([",", " ", " ,\n  ", " ! it's / here\n"]),
    st.sampled_from("'\""),
    st.sampled_from("eEdD"),
)
def test_any_way_of_writing_values_reads_back(numbers, name, gap, quote, exponent):
    written = gap.join(f"{number:.17e}".replace("e", exponent) for number in numbers)
    read = record(f"&OBST xb = {written}{gap}Id={quote}{name.replace(quote, 2 * quote)}{quote}/")
    assert read.numbers("XB", len(numbers)) == numbers
    assert read.values["ID"] == {(1, 1): name.rstrip(" ")}


@seeded
@given(st.lists(st.sampled_from([*"'\"/&!=,*():\n 1-A", "&OBST ", "XB="]), max_size=20))
def test_any_text_is_read_or_refused(parts):
    with contextlib.suppress(FireNetError):
        list(parse("&OBST " + "".join(parts) + "/", ""))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252"])
def test_windows_files_with_accents_read_as_clean_ones(tiny_case, tiny_scene, tmp_path, encoding):
    text = (tiny_case / "tiny.fds").read_text().replace("TMPA=20. /", "TMPA=2e1 ! 20 °C, été\n/")
    (tmp_path / "tiny.fds").write_text(text, encoding=encoding, newline="\r\n")
    assert_same(read_scenario(tmp_path / "tiny.fds"), tiny_scene.scenario, skip=("input_text",))


def test_included_files_are_spliced_in_up_to_their_tail(tmp_path):
    (tmp_path / "main.fds").write_text("&OBST ID='a' /\n&CATF OTHER_FILES='more.inc' /\n&OBST ID='c' /")
    (tmp_path / "more.inc").write_text("&OBST ID='b' /\n&TAIL /\n&OBST ID='after the tail' /")
    assert list(Deck(tmp_path / "main.fds").named("OBST")) == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("just words", "has no &MESH"),
        (MESH + "&OBST XB=1,2,1,2,0,1\n&TAIL /", r"case.fds, line 2: &OBST never ends"),
        (MESH + "&OBST XB=1,5,2,5,1,2,0,1 /", "has 8 values for XB"),
        (MESH + "&MISC TMPA=20,5 /", "has 2 values for TMPA"),
        (MESH + "&OBST XB=1,2,1,2,0,nan /", "XB=nan"),
        (MESH + "&OBST XB=1,2,1,2,0,1 SURF_ID='brick' /", "no &SURF has that ID"),
        (MESH + "&CATF OTHER_FILES='case.fds' /", "Break the cycle"),
        (MESH + "&CATF OTHER_FILES='lost.inc' /", "lost.inc: no such file"),
        (MESH + "&MESH IJK=8,8,8, XB=4,12,0,8,0,8 /", "case.fds: meshes 1 and 2 overlap"),
        ("&MESH IJK=8,8,4, XB=0,8,0,8,0,8 /", "1 × 1 × 2 m, not cubic"),
        (MESH + "&TRNZ CC=4, PC=2 /", "mesh 1 has stretched cells"),
        ("&MESH IJK=3*99999, XB=0,8,0,8,0,8 /", "The limit is 64,000,000"),
        ("&MULT ID='m', I_UPPER=99999999999 /\n&MESH XB=0,8,0,8,0,8, MULT_ID='m' /", "The limit is 10,000"),
        (MESH + "&MULT ID='m', N_UPPER=9999999 /\n&OBST XB=6*1, MULT_ID='m' /", "The limit is 2,000,000"),
        (MESH + "&OBST XB=999999999*1 /", "limit of 1,000"),
        pytest.param(MESH + "&OBST XB=" + "1," * 600_000, "limit of 1,000,000 characters", id="long record"),
    ],
)
def test_bad_input_is_refused_at_once_with_its_cause(scenario_of, text, cause):
    start = time.thread_time()
    with pytest.raises(FireNetError, match=cause):
        scenario_of(text)
    assert time.thread_time() - start < 1
