import pandas as pd
import pytest

from agedepth import InputError, read_depths


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "depths.txt").write_text(text)
        return read_depths(tmp_path / "depths.txt", **options).tolist()

    return read


@pytest.mark.parametrize(
    "text",
    [
        "20\n1.5\n20\n",
        "20\r1.5\r20",
        "20\n1,5\n20\n",
        "20,\n1.5,\n20,\n",
        "Depth (cm)\n20\n1,5\n20\n",
        "Pollen samples\n\ndepth\n20\n1.5\n20\n",
        '"","x"\n"1",20\n"2",1.5\n"3",20\n',
        "sample,Depth (cm)\na,19-21\nb,1 to 2\nc,20\n",
        "Top (cm),Bottom (cm),Pinus\n19,21,5\n1,2,8\n20,20,0\n",
        "sample;Depth;count\na;20;3\nb;1,5;4\nc;20;\n",
    ],
)
def test_depths_keep_their_order_and_repeats(read, text):
    assert read(text) == [20, 1.5, 20]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,5\n2,5\n", "2 columns and no header"),
        ("age\n1\n2\n", "none of 'age' is a depth"),
        ("1o\n2\n3\n", "1o"),
        ("1\n2\nthree\n", "row 3.*three"),
        ("depth,height\n1,2\n", "any of 'depth', 'height'"),
        ("id,depth\na,\nb,2\n", "row 2: no depth"),
    ],
)
def test_doubtful_lists_are_refused(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_options(read):
    assert read("1,5\n2,5\n", decimal=",") == [1.5, 2.5]
    assert read("depth,height\n1,2\n", column="height") == [2]
    assert read("depth (m)\n0.07\n", unit="cm") == [7]
    assert read_depths(pd.DataFrame({"depth": [3, 1.125]})).tolist() == [3, 1.125]


def test_bacon_depth_files(shared):
    paths = sorted(shared.glob("data/cores/bacon/*/*_depths.txt"))
    assert paths
    for path in paths:
        assert read_depths(path).tolist() == [float(word) for word in path.read_text().split()]
