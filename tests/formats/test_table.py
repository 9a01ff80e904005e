import contextlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from trees import CASES, case

import bmem
from bmem import Episodes, read_episodes, write_episodes
from bmem.formats.certificate import digest

HEADER = "episode,step,observation,action,weight\n"
TABLE = (CASES / "split-twins.csv").read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("table") / "table.csv"

    def read(content):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_episodes(path)

    return read


symbols = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0"), min_size=1, max_size=4)
pairs = st.tuples(*[symbols | st.sampled_from(["", "=1+1", "-", '"a"', "@x", "-1"])] * 2)


@given(
    st.lists(
        st.tuples(st.lists(pairs, min_size=1, max_size=3), st.floats(1e-300, 1e300)), min_size=1, max_size=4
    )
)
def test_what_is_written_is_read_back(tmp_path_factory, weighted):
    path = tmp_path_factory.getbasetemp() / "round-trip.csv"
    rows, weights = zip(*weighted, strict=True)
    episodes = Episodes.from_rows(rows, weights)
    codes = np.where(episodes.running, episodes.observations * 3, -1)
    write_episodes(episodes, path, codes)
    again = read_episodes(path)
    assert [again.row(index) for index in range(len(again))] == list(rows)
    assert again.weights.tolist() == list(weights) and (again.codes == codes).all()


@pytest.mark.parametrize(
    "content",
    [
        TABLE.replace(",", ";").replace(";16\n", ";16,0\n"),
        TABLE.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
        TABLE.replace(",", " , ").replace("\n", "\r").encode("utf-8-sig"),
        ("Café log\n\n" + TABLE.replace(HEADER, HEADER.upper()) + ",,,,\n").encode("cp1252"),
        HEADER + "\n".join(TABLE.splitlines()[:0:-1]),
        "".join(f"note,{line},\n" for line in TABLE.splitlines()),
    ],
)
def test_ordinary_resaved_forms_read_the_same(content, read):
    assert digest(read(content)) == digest(case("split-twins"))


def test_symbols_and_codes_are_text_and_steps_may_start_at_zero(read):
    episodes = read("episode,step,observation,action,code\nx,0,NA,01,b\nx,1,None,1,\nx,2,NA,1,a\n")
    assert episodes.row(0) == [("NA", "01"), ("None", "1"), ("NA", "1")]
    assert episodes.weights.tolist() == [1] and episodes.codes.tolist() == [[1, -1, 0]]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        (HEADER, "no rows"),
        (b"PK\x03\x04\x00\x00", "not a text file"),
        ("episode,step,observation\n1,1,a\n", "no column 'action'"),
        ("episode,step,observation,action,Action\n1,1,a,b,c\n", "two columns called 'action'"),
        (HEADER + "1,1,a,b,1\n1,3,a,b,1\n", "line 3: episode '1' is missing step 2"),
        (HEADER + "1,1,a,b,1\n2,2,a,b,1\n", "line 3: episode '2' is missing step 1"),
        (HEADER + "1,1,a,b,1\n1,99999999999,a,b,1\n", "missing step 2"),
        (HEADER + "1,1,a,b,1\n1,1,a,b,1\n", "line 3: episode '1' has step 1 repeated"),
        (HEADER + "1,1.5,a,b,1\n", "line 2: step '1.5' is not a whole number"),
        (HEADER + "1,1,a,b,-2\n", "line 2: weight '-2' is negative"),
        (HEADER + "1,1,a,b,nan\n", "not finite"),
        (HEADER + "1,1,a,b,heavy\n", "not a number"),
        (HEADER + '1,1,a,b,"1,000"\n', "ambiguous"),
        (HEADER + "1,1,a,b,1\n1,2,a,b,2\n", "line 3: episode '1' has two weights"),
        (HEADER + "1,1,a,b,1\n2,1,a,b,\n", "line 3: episode '2' has no weight"),
        (HEADER + "1,1,a,b,0\n", "every weight is zero"),
        (HEADER + "1,1,,b,1\n", "line 2: the observation is missing"),
        (HEADER + "1,1,a\n", "line 2: the action is missing"),
        (HEADER + "1,1,a,b,c,1\n", "line 2: 6 cells under 5 columns"),
        (HEADER + '1,1,"a,b,1\n1,2,a,b,1\n', "bad quoting"),
        ("episode,step,observation,action,bmem_format\n1,1,a,b,3\n", "reads formats 1 and 2"),
    ],
)
def test_a_bad_table_names_its_cause(content, cause, read):
    with pytest.raises(bmem.InputError, match=cause):
        read(content)


@given(
    st.lists(
        st.tuples(
            st.integers(0, 200),
            st.integers(0, 3),
            st.binary(max_size=3) | st.sampled_from([b'"', b",", b"\n"]),
        )
    )
)
def test_a_mangled_table_reads_or_raises_our_error(read, edits):
    content = bytearray(TABLE.encode())
    for start, length, replacement in edits:
        content[start : start + length] = replacement
    with contextlib.suppress(bmem.InputError):
        assert len(read(bytes(content))) > 0
