"""Workbooks and LiPD files."""

import datetime
import json
import zipfile

import pandas as pd
import pytest
from openpyxl import Workbook

import agedepth as ad
from agedepth.formats.places.horizons import read_horizons
from agedepth.formats.tables import sheets

DATES = [
    ["id", "age", "error", "depth", "note"],
    [101, 1200, 30, 1.234, "a"],
    ["b", 2400, 40, 9.5, ""],
]


@pytest.fixture
def save(tmp_path):
    def write(change=lambda book: None, **tables):
        book = Workbook()
        book.remove(book.active)
        for name, rows in tables.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        change(book)
        book.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return write


def example(name):
    frame = pd.read_csv(ad.example_file(f"cycles_{name}.csv"), comment="#")
    return [list(frame), *frame.astype(object).where(frame.notna(), None).values.tolist()]


def test_a_sheet_reads_as_its_csv_does(save):
    rows = [["Lake X, 2021"], [], *([None, *row] for row in DATES), ["# redated", 7, 7, 7]]
    dates = ad.read_dates(save(Sheet1=rows))
    expected = ad.read_dates(pd.DataFrame(DATES[1:], columns=DATES[0]))
    pd.testing.assert_frame_equal(dates.table, expected.table)
    assert "row 6 as commented out" in dates.notes[-1]


def test_each_reader_finds_its_own_sheet(save):
    path = save(
        About=[["A section"], ["measured in", 2020]],
        a=example("dates"),
        b=example("record"),
        c=example("layers"),
        d=[["frequency", "orbital_cycle"], [2.47, "eccentricity"]],
        Depths=[[1.5], [2.5]],
        Horizons=example("horizons"),
    )
    files = {name: ad.example_file(f"cycles_{name}.csv") for name in ("dates", "layers")}
    pd.testing.assert_frame_equal(ad.read_dates(path).table, ad.read_dates(files["dates"]).table)
    assert ad.read_layers(path) == ad.read_layers(files["layers"])
    cycles = ad.read_cycles(path, targets=path)
    assert cycles.source == "book.xlsx (sheet 'b')"
    assert cycles.targets.frequency.tolist() == [2.47]
    assert ad.read_depths(path).tolist() == [1.5, 2.5]
    assert len(read_horizons(path, "m", "depth")) == len(example("horizons")) - 1


def test_two_sheets_of_dates_need_a_choice_unless_one_is_hidden(save):
    tables = {"old": DATES, "new": DATES[:2]}
    with pytest.raises(ad.InputError, match="sheets 'old', 'new'; choose one as in sheet="):
        ad.read_dates(save(**tables))
    assert [len(ad.read_dates(save(**tables), sheet=name)) for name in ("NEW", 1)] == [1, 2]
    hidden = save(lambda book: setattr(book["new"], "sheet_state", "hidden"), **tables)
    assert len(ad.read_dates(hidden)) == 2


def test_a_merged_cell_holds_for_all_its_rows(save):
    rows = [["age", "error", "depth", "dR"], [1200, 30, 1, 150], [2400, 40, 9]]
    path = save(lambda book: book["a"].merge_cells("D2:D3"), a=rows)
    assert ad.read_dates(path).table.delta_r.tolist() == [150, 150]


def test_errors_and_days_in_cells_are_not_taken_for_empty_or_for_numbers(save):
    day = datetime.date(2024, 10, 12)
    rows = [["age", "error", "depth", "dR"], [1200, 30, day, 0], [2400, 40, 9, "#DIV/0!"]]
    with pytest.raises(ad.InputError, match=r"(?s)row 2: depth is '2024-10-12.*row 3: .*#DIV/0!"):
        ad.read_dates(save(a=rows))


def test_an_opendocument_sheet(tmp_path):
    cell = '<table:table-cell office:value-type="{}" office:{}value="{}"/>'
    rows = [
        "".join(cell.format(*kind, value) for value in values)
        for kind, values in [(("string", "string-"), DATES[0][1:4]), (("float", ""), DATES[1][1:4])]
    ]
    body = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    with zipfile.ZipFile(tmp_path / "t.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr("content.xml", f'<a><table:table table:name="s">{body}</table:table></a>')
    assert ad.read_dates(tmp_path / "t.ods").table.depth.tolist() == [1.234]


def test_text_that_is_called_xls(tmp_path):
    (tmp_path / "t.xls").write_text("age\terror\tdepth\n1200\t30\t5\n")
    assert len(ad.read_dates(tmp_path / "t.xls")) == 1


@pytest.mark.parametrize("stray", ["XFD1048576", "Z1000000"])
def test_a_stray_cell_far_away_is_refused(save, stray):
    with pytest.raises(ad.InputError, match="stray cell"):
        ad.read_dates(save(lambda book: book["a"].__setitem__(stray, "x"), a=DATES))


@pytest.mark.parametrize("part", ["xl/workbook.xml", "bag/data/metadata.jsonld"])
def test_an_archive_that_unpacks_too_far_is_refused(tmp_path, monkeypatch, part):
    monkeypatch.setattr(sheets, "MAX_UNPACKED", 10**6)
    monkeypatch.setattr(sheets, "MAX_LIPD_UNPACKED", 10**6)
    with zipfile.ZipFile(tmp_path / "t.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(part, bytes(10**6 + 1))
    with pytest.raises(ad.InputError, match="unpacks to more than the limit of 1 MB"):
        ad.read_dates(tmp_path / "t.zip")


@pytest.fixture
def lipd(tmp_path):
    names = [("depth", "m"), ("age", "cal yr BP"), ("2sigma", "yr"), ("material", "unitless")]
    columns = [
        {"number": number, "variableName": name, "units": unit, "TSid": f"T{number}"}
        for number, (name, unit) in enumerate(names, start=1)
    ]
    table = {"filename": "X.chron1measurement1.csv", "missingValue": "NaN", "columns": columns}
    about = {"dataSetName": "X", "chronData": [{"measurementTable": [table]}], "lipdVersion": 1.3}
    with zipfile.ZipFile(tmp_path / "http X.lpd", "w") as archive:
        archive.writestr("bag/data/metadata.jsonld", json.dumps(about))
        archive.writestr(f"bag/data/{table['filename']}", "0.5,1200,60,ash\n1.5,3100,80,NaN\n")
    return tmp_path / "http X.lpd"


def test_a_lipd_file_keeps_its_own_names_and_units(lipd, capfd):
    pytest.importorskip("pylipd")
    dates = ad.read_dates(lipd)
    assert dates.depth_unit == "m"
    found = dates.table[["age", "error", "curve", "material (unitless)"]].values.tolist()
    assert found == [[1200, 30, "calendar", "ash"], [3100, 40, "calendar", ""]]
    assert capfd.readouterr() == ("", "")


def test_without_pylipd_the_message_names_the_extra(lipd, monkeypatch):
    monkeypatch.setattr(sheets, "find_spec", lambda name: None)
    with pytest.raises(ad.InputError, match=r"agedepth\[lipd\]"):
        ad.read_dates(lipd)


def test_a_number_kept_as_text_may_have_a_point_for_thousands(save):
    with pytest.raises(ad.InputError, match="could mean 1535 or"):
        ad.read_dates(save(a=[["age", "error", "depth"], [-60, 30, 0], ["1.535", 30, 70]]))
