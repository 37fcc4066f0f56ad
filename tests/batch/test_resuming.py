import os
import signal
import subprocess
import sys
import time
import tracemalloc
from pathlib import Path

import pandas as pd
import pytest

import agedepth as ad
from agedepth.batch import records, run, store
from agedepth.batch.fitting import fit_core
from agedepth.batch.run import fit_batch
from agedepth.radiocarbon.curve import table_of


def test_only_what_changed_is_redone(long_table, tmp_path, fitted):
    def redone(table, **settings):
        fitted.clear()
        assert fit_batch(table, tmp_path, "clam", **settings).redone == len(fitted)
        return fitted

    table = long_table("a", "b", "c")
    assert redone(table) == ["a", "b", "c"]
    assert redone(table[::-1], jobs=5, time_limit=9) == []
    table.loc[5, "age"] += 1
    assert redone(table) == ["b"]
    assert redone(table, exceptions=pd.DataFrame({"core": ["c"], "curve": "shcal20"})) == ["c"]
    assert redone(table) == ["c"]
    assert set(fit_batch(table, tmp_path, read={"curve": "slip"}).status["status"]) == {"failed"}
    assert redone(table) == []
    said = []
    assert redone(table[:8], say=said.append) == [] and "1 earlier" in said[0]
    assert len(list(tmp_path.glob("figures/*"))) == 2
    assert redone(table) == []
    for change in ({"seed": 2}, {"calendar": "ce"}, {"members": 9}, {"step": 7}):
        assert redone(table[:4], **change) == redone(table[:4]) == ["a"]


def test_a_changed_curve_file_counts_as_changed_data(long_table, tmp_path, fitted):
    curve, table = tmp_path / "own.14c", long_table("a").drop(columns="curve")
    rows = pd.DataFrame(table_of(ad.get_curve("intcal20")))
    for shift in (0, 0, 10):
        (rows + [0, shift, 0]).to_csv(curve, index=False, header=False)  # noqa: RUF005
        fit_batch(table, tmp_path / "out", "clam", read={"custom_curve": curve})
    assert fitted == ["a", "a"]


def test_damaged_files_are_made_again(long_table, tmp_path, fitted, contents):
    table = long_table("a", "b", "c")
    whole = contents(fit_batch(table, tmp_path, "clam").folder)
    cut, flipped = (store.core_file(tmp_path, name) for name in "ab")
    cut.write_bytes(cut.read_bytes()[:5000])
    with flipped.open("r+b") as file:
        file.seek(flipped.stat().st_size // 2)
        file.write(b"damage")
    (tmp_path / "ages.csv").unlink()
    assert fit_batch(table, tmp_path, "clam").redone == 2
    assert contents(tmp_path) == whole


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize(("written", "redone"), [("core", 1), ("ages.csv", 0), ("index.html", 0)])
def test_a_full_disk_loses_nothing(long_table, tmp_path, fitted, written, redone):
    fit_batch(long_table("a"), tmp_path, "clam")
    (tmp_path / ".unfinished").mkdir()
    (tmp_path / ".unfinished" / written).symlink_to("/dev/full")
    with pytest.raises(ad.InputError, match=r"No space left.*again"):
        fit_batch(long_table("a", "b"), tmp_path, "clam")
    assert not list(tmp_path.glob("*.csv"))
    batch = fit_batch(long_table("a", "b"), tmp_path, "clam")
    assert batch.redone == redone and set(batch.ages()["core"]) == {"a", "b"}


def test_a_core_that_timed_out_is_redone_only_with_more_time(long_table, tmp_path, monkeypatch):
    table = long_table("slow")
    own = pd.DataFrame({"core": ["slow"], "draws": [200_000]})
    first = fit_batch(table, tmp_path, exceptions=own, time_limit=0.2, jobs=1)
    assert "time limit of 0.2 s" in first.status["message"][0]
    assert fit_batch(table, tmp_path, exceptions=own, time_limit=0.2).redone == 0
    asked = []
    monkeypatch.setattr(run, "run_each", lambda work, tasks, take, **_: asked.extend(tasks))
    fit_batch(table, tmp_path, exceptions=own, time_limit=0.3)
    assert [core.name for core in asked] == ["slow"]


@pytest.mark.skipif(sys.platform == "win32", reason="sends signals")
def test_ctrl_c_and_a_kill_lose_nothing(long_table, tmp_path, fitted, contents):
    source, out = tmp_path / "cores.csv", tmp_path / "out"
    long_table(*"abcde").to_csv(source, index=False)
    command = [sys.executable, "-m", "agedepth", "batch", source, "--out", out, "--jobs", "1"]
    for stop, code in [(signal.SIGINT, 130), (signal.SIGKILL, -9)]:
        before, deadline = len(list(out.glob("cores/*"))), time.monotonic() + 600
        with subprocess.Popen(command, stderr=subprocess.PIPE, start_new_session=True) as process:
            while len(list(out.glob("cores/*"))) == before and time.monotonic() < deadline:
                assert process.poll() is None
                time.sleep(0.01)
            with pytest.raises(ad.InputError, match="Another batch"):
                fit_batch(source, out)
            (os.killpg if stop == signal.SIGINT else os.kill)(process.pid, stop)
            # The worker shares this pipe, so its end shows that no process is left.
            said = process.communicate(timeout=120)[1]
        assert process.returncode == code and b"Traceback" not in said
        assert not (out / "status.csv").exists()
    done = len(list(out.glob("cores/*")))
    assert fit_batch(source, out).redone == 5 - done
    assert contents(out) == contents(fit_batch(source, tmp_path / "unbroken").folder)


def test_memory_holds_no_results(long_table, tmp_path, monkeypatch):
    packed = {}

    def repeat_one_fit(work, tasks, take, **_):
        for core in tasks:
            take(core, packed.get("file") or packed.setdefault("file", fit_core(core)))

    def peak(count):
        table = long_table(*map(str, range(count)))
        tracemalloc.start()
        try:
            fit_batch(table, tmp_path / str(count), "clam", step=0.05, progress=False)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    monkeypatch.setattr(run, "run_each", repeat_one_fit)
    fit_batch(long_table("a"), tmp_path / "first", "clam", step=0.05, progress=False)
    ages = (tmp_path / "first" / records.AGES).stat().st_size
    assert (peak(45) - peak(5)) / 40 < ages / 10
