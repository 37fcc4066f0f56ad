"""The folder of a batch. The cores' files are the truth, and all else is rebuilt from them."""

import hashlib
import os
import re
import shutil
import sys
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, Any
from zipfile import ZipFile

import tomli_w

from agedepth.batch import records, trouble
from agedepth.batch.index import write_index
from agedepth.batch.records import Record
from agedepth.batch.sources import MARK
from agedepth.errors import InputError
from agedepth.formats.output import refuse_existing, refuse_file_as_folder, refuse_replacing

STATUS, INDEX, SETTINGS = "status.csv", "index.html", "batch.toml"
CORES, FIGURES = "cores", "figures"
_SCRATCH, _ASIDE = ".unfinished", ".set-aside"
_SUMMARIES = (STATUS, INDEX, SETTINGS, records.AGES, records.DATES)


def stem_of(name: str) -> str:
    """A file name for a core that is safe and distinct on every file system."""
    plain = re.sub(r"[^A-Za-z0-9]+", "_", name)[:40].strip("_") or "core"
    return f"{plain}-{hashlib.sha256(name.encode()).hexdigest()[:10]}"


def core_file(folder: Path, name: str) -> Path:
    """Where a batch keeps a core."""
    return folder / CORES / f"{stem_of(name)}.npz"


class Store:
    """Writes the folder so that, wherever it stops, every file there is whole and current."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._scratch = folder, folder / _SCRATCH
        self._summaries_stand = True

    def record(self, name: str) -> Record | None:
        """What an earlier run found for a core, if its file is sound."""
        return records.intact_record(core_file(self._folder, name))

    def keep(self, name: str, data: bytes) -> None:
        """Put a core's file in place."""
        self.withdraw_summaries()
        with _writing(self._folder):
            with self._new("core") as file:
                file.write(data)
            (self._scratch / "core").replace(core_file(self._folder, name))

    def set_aside(self, name: str) -> None:
        """Save the fit of a core that can no longer be read, since a slip may be to blame."""
        self.withdraw_summaries()
        with _writing(self._folder):
            (self._folder / _ASIDE).mkdir(exist_ok=True)
            core_file(self._folder, name).replace(self._aside(name))

    def take_back(self, name: str) -> None:
        """Put a fit that was set aside in its place again, if there is one."""
        if self._aside(name).exists():
            self.withdraw_summaries()
            with _writing(self._folder):
                self._aside(name).replace(core_file(self._folder, name))

    def _aside(self, name: str) -> Path:
        return self._folder / _ASIDE / core_file(self._folder, name).name

    def withdraw_summaries(self) -> None:
        """Remove what was built from the cores' files, which must not outlast a change to them."""
        if self._summaries_stand:
            with _writing(self._folder):
                for name in _SUMMARIES:
                    (self._folder / name).unlink(missing_ok=True)
                for figure in _own_files(self._folder / FIGURES, ".svg"):
                    figure.unlink()
            self._summaries_stand = False

    def strays(self, names: Iterable[str]) -> int:
        """How many cores have a file here but are not among these."""
        stems = {path.stem for path in _own_files(self._folder / CORES, ".npz")}
        return len(stems.difference(map(stem_of, names)))

    def sum_up(self, names: Collection[str], title: str, settings: Mapping[str, Any]) -> None:
        """Write the long tables, the figures and the index, holding one core at a time."""
        self.withdraw_summaries()
        with _writing(self._folder):
            urgency = {name: trouble.urgency(self._read(name)) for name in names}
            ranks = {name: i for i, name in enumerate(sorted(names, key=urgency.__getitem__), 1)}
            counts = self._write_tables(names, ranks)
            with self._new(INDEX) as file:
                ranked = (self._read(name, rank) for name, rank in ranks.items())
                write_index(file, title, counts, ranked)
            with self._new(SETTINGS) as file:
                tomli_w.dump(settings, file)
            for name in reversed(_SUMMARIES):  # status.csv comes last: it says that all is there.
                (self._scratch / name).replace(self._folder / name)

    def _read(self, name: str, rank: int = 0) -> Record:
        path = core_file(self._folder, name)
        places = {"file": f"{CORES}/{path.name}", "figure": f"{FIGURES}/{path.stem}.svg"}
        return records.read_record(path) | places | {"rank": rank}

    def _write_tables(self, names: Iterable[str], ranks: Mapping[str, int]) -> Counter[str]:
        headings = {
            STATUS: records.STATUS_COLUMNS,
            records.AGES: records.AGE_COLUMNS,
            records.DATES: records.DATE_COLUMNS,
        }
        counts: Counter[str] = Counter()
        with ExitStack() as stack:
            tables = {name: stack.enter_context(self._new(name)) for name in headings}
            for table, columns in headings.items():
                tables[table].write(f"{','.join(columns)}\n".encode())
            for name in names:
                record = self._read(name, ranks[name])
                counts[record["status"]] += 1
                tables[STATUS].write(records.csv_text(record, records.STATUS_COLUMNS).encode())
                if record["status"] == "failed":
                    continue
                with ZipFile(self._folder / record["file"]) as archive:
                    for table in (records.AGES, records.DATES):
                        tables[table].write(archive.read(table))
                    (self._scratch / "figure").write_bytes(archive.read(records.FIGURE))
                (self._scratch / "figure").replace(self._folder / record["figure"])
        return counts

    @contextmanager
    def _new(self, name: str) -> Iterator[IO[bytes]]:
        with (self._scratch / name).open("wb") as file:
            yield file
            if name in _SUMMARIES:  # A core's file has checksums instead, which cost no waiting.
                file.flush()
                os.fsync(file.fileno())


@contextmanager
def opened(folder: Path, inputs: Iterable[Path], overwrite: bool) -> Iterator[Store]:
    """Yield the store in a folder, which no other batch may use meanwhile."""
    refuse_file_as_folder(folder)
    summaries = [folder / name for name in _SUMMARIES]
    refuse_replacing(inputs, summaries)
    refuse_existing(summaries, overwrite or (folder / MARK).exists())
    with ExitStack() as stack:
        with _writing(folder):
            folder.mkdir(parents=True, exist_ok=True)
            _lock(stack.enter_context((folder / MARK).open("ab")), folder)
            for name in (CORES, FIGURES, _SCRATCH):
                (folder / name).mkdir(exist_ok=True)
        stack.callback(shutil.rmtree, folder / _SCRATCH, ignore_errors=True)
        yield Store(folder)


def _own_files(folder: Path, suffix: str) -> Iterator[Path]:
    ours = re.compile(r"\w+-[0-9a-f]{10}")
    return (path for path in folder.glob(f"*{suffix}") if ours.fullmatch(path.stem))


def _lock(mark: IO[bytes], folder: Path) -> None:
    """Take a lock that ends with this process, however that ends."""
    busy = False
    with suppress(OSError):  # Some file systems of clusters have no locks.
        try:
            if sys.platform == "win32":
                import msvcrt

                msvcrt.locking(mark.fileno(), msvcrt.LK_NBLCK, 1)
            else:
                import fcntl

                fcntl.flock(mark, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError, PermissionError:
            busy = True
    if busy:
        raise InputError(
            f"Another batch is writing to {folder}. Wait for it, or use another folder."
        )


@contextmanager
def _writing(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Cannot write to {folder}: {error.strerror or error}. Finished cores are kept: once "
            "that is put right, run the same batch again to go on."
        ) from None
