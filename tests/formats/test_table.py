import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agedepth import InputError
from agedepth.formats.tables import table as tables
from agedepth.formats.tables.faults import Faults
from agedepth.formats.tables.headings import parse_heading

CLEAN = "name,position,value\nÅsa ±1,1.5,-20\nb 2,1200.25,3400\nc,7,0.125\n"


def knows(heading):
    return heading.key in ("position", "value")


@pytest.fixture
def read(tmp_path):
    def read(content, name="t.csv", **options):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return tables.read_table(path, knows, **options)

    return read


def numbers(table):
    faults = Faults(table.name)
    parsed = table.numbers(
        {c.heading.key: c.cells for c in table.columns if knows(c.heading)}, faults
    )
    faults.raise_any()
    return {name: values.tolist() for name, values in parsed.items()}


RESAVED = {
    "clean": CLEAN,
    "windows lines": CLEAN.replace("\n", "\r\n"),
    "old mac lines": CLEAN.replace("\n", "\r"),
    **{name: CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "cp1252")},
    "semicolons": CLEAN.replace(",", ";").replace(".", ","),
    "excel's hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t").replace(".", ","),
    "tabs that align": CLEAN.replace(",", "\t").replace("c\t", "c\t\t"),
    "spaces": 'name position value\n"Åsa ±1"  1.5 -20\n"b 2" 1200.25   3400\nc 7 0.125\n',
    "padding": CLEAN.replace(",", ",\t "),
    "padding in quotes": CLEAN.replace("position", '"\tposition"').replace("1.5", '"\t1.5"'),
    "rows as one cell": "".join(f'"{line}"\n' for line in CLEAN.splitlines()),
    "title": "Lake core, 2019\nLatitude,45.5\n\n" + CLEAN,
    "comments": '# a 5" core\n' + CLEAN.replace("c,7", "# checked, twice\nc,7"),
    "commented header": "# " + CLEAN,
    "empty rows and columns": "".join(f",{line},,\n,,,,,\n" for line in CLEAN.splitlines()),
    "unicode minus": CLEAN.replace("-", "−"),
    "upper case": CLEAN.replace("position,value", "POSITION,Value"),
    "thousands": CLEAN.replace("1200.25", '"1,200.25"').replace("3400", '"3,400"'),
    "spaced thousands": CLEAN.replace("3400", "3\u00a0400"),
    "repeated header": CLEAN.replace("c,7", "name,position,value\nc,7"),
    "units row": CLEAN.replace("value\n", "value\n,cm,\n"),
    "footnote": CLEAN + "Measured in May\n",
    "total": CLEAN + "Total,1208.75,3380.125\n",
}


@pytest.mark.parametrize("content", RESAVED.values(), ids=RESAVED)
def test_every_way_of_saving_gives_the_same_table(read, content):
    table = read(content)
    assert numbers(table) == {"position": [1.5, 1200.25, 7], "value": [-20, 3400, 0.125]}
    assert table.columns[0].cells == ["Åsa ±1", "b 2", "c"]


def test_a_lone_minus_sign_does_not_spoil_utf8(read):
    assert numbers(read("value\n−3\n")) == {"value": [-3]}


def test_rows_keep_their_line_numbers_and_all_faults_are_listed(read):
    table = read('Title\n\nvalue,note\n1,"two\nlines"\n#REF!,a\n\nabc,b\n1e999,c\n')
    with pytest.raises(InputError, match=r"(?s)row 6: .*#REF.*row 8: .*abc.*row 9: .*finite"):
        numbers(table)


def test_commented_out_data_are_reported(read):
    assert read(CLEAN.replace("c,7", "#c,7")).notes == ("Left out row 4 as commented out.",)


@pytest.mark.parametrize("spelling", ["", "NA", "n/a", "#N/A!", "@NA", "NaN", "-"])
def test_missing_values(read, spelling):
    assert np.isnan(numbers(read(f"position,value\n1,{spelling}\n2,3\n"))["value"][0])


@pytest.mark.parametrize(
    ("content", "as_point", "as_comma"),
    [
        ('position,value\n1,"1,234"\n', 1234, 1.234),
        ("position;value\n1;1.234\n", 1.234, 1234),
        ("position\tvalue\n1\t1,234\n", 1234, 1.234),
        ("position,value\n1,1.234\n2,850\n", 1.234, 1234),
    ],
)
def test_numbers_with_two_readings_need_the_option(read, content, as_point, as_comma):
    with pytest.raises(InputError, match=r"row 2: .*1234 or 1\.234.*decimal="):
        numbers(read(content))
    assert numbers(read(content, decimal="."))["value"][0] == as_point
    assert numbers(read(content, decimal=","))["value"][0] == as_comma


def test_other_numbers_settle_the_decimal_mark(read):
    assert numbers(read("position;value\n1,5;1.234\n"))["value"] == [1234]
    assert numbers(read("position;value\n1,5;1,234\n"))["value"] == [1.234]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("position,value\n", "no rows of data"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "not a text file"),
        ("position,value\n1,5,3\n2,4\n", "row 2: more cells"),
        ("name,position,value\na,1,2\nb,3\n", "row 3: too few cells"),
        ('position,value,note\n1,2,"open\n3,4,x\n5,6,y\n', "row 2: a quote is not closed"),
        ("1,2,3\nposition,value,x\n4,5,6\n", "above the header"),
        ("1," * 2000, "limit of 1,000 columns"),
        ("x" * 200_000, "limit of 100,000 characters"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_unusable_files(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_what_is_no_table_file(read, tmp_path):
    with pytest.raises(InputError, match="damaged or cut short"):
        read("PK\x03\x04", "t.xlsx")
    read(CLEAN)
    for source, message in [
        (tmp_path, r"folder.*t\.csv"),
        (tmp_path / "no", "No such"),
        (3, "path"),
    ]:
        with pytest.raises(InputError, match=message):
            tables.read_table(source, knows)


def test_limits(read, monkeypatch):
    assert len(read(CLEAN + ",,\n" * 10, max_rows=3).rows) == 3
    with pytest.raises(InputError, match="3 rows; the limit is 2"):
        read(CLEAN, max_rows=2)
    monkeypatch.setattr("agedepth.formats.tables.reading.MAX_BYTES", 10)
    with pytest.raises(InputError, match="larger than the limit"):
        read(CLEAN)


def test_a_dataframe_keeps_its_numbers_and_labels():
    frame = pd.DataFrame({"position": [1.234, 850], "value": ["2", None]}, index=[7, 9])
    table = tables.read_table(frame, knows)
    assert (table.rows, numbers(table)["position"]) == ([7, 9], [1.234, 850])
    assert numbers(tables.read_table(frame.set_index("position"), knows))["position"][0] == 1.234


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("Depth (m)", {"key": "depth", "length_unit": "m"}),
        ("DEPTHCM", {"key": "depth", "length_unit": "cm"}),
        ("age_ka", {"key": "age", "age_unit": "ka"}),
        ("¹⁴C age (yr B.P.)", {"key": "age", "scale": "radiocarbon", "calendar": "bp"}),
        ("calibrated 14C age", {"key": "age", "scale": "calendar"}),
        ("± 2σ", {"key": "error", "sigma": 2}),
        ("F14C_err", {"key": "err", "scale": "f14c"}),
        ("δ13C", {"key": "isotope", "scale": None}),
        ("ΔR", {"key": "deltar"}),
        ("age (Ga)", {"key": "age", "remarks": ("ga",)}),
    ],
)
def test_headings(text, meaning):
    heading = parse_heading(text)
    assert {name: getattr(heading, name) for name in meaning} == meaning


@given(
    st.lists(st.tuples(*[st.floats(-1e9, 1e9)] * 2), min_size=1, max_size=6),
    st.sampled_from([(",", "."), (";", ","), ("\t", "."), ("\t", ","), (" ", "."), (" ", ",")]),
)
def test_what_pandas_writes_is_read_exactly(tmp_path_factory, rows, style):
    frame = pd.DataFrame(rows, columns=["position", "value"])
    path = tmp_path_factory.getbasetemp() / "written.csv"
    frame.to_csv(path, sep=style[0], decimal=style[1], index=False)
    assert numbers(tables.read_table(path, knows, decimal=style[1])) == frame.to_dict("list")
