"""`fit_batch`: fit many cores into one folder, or go on with a batch that was stopped."""

import os
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Executor
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

import agedepth
from agedepth.api.arguments import expect
from agedepth.api.progress import reporting
from agedepth.batch import records, store
from agedepth.batch.cores import Core, prepare, seed_of
from agedepth.batch.depths import Depths
from agedepth.batch.exceptions import Exceptions, read_exceptions
from agedepth.batch.fitting import failure, fit_core
from agedepth.batch.options import (
    DEFAULT_MEMBERS,
    DEFAULT_SEED,
    DEFAULT_TIME_LIMIT,
    BatchOptions,
    files_named,
)
from agedepth.batch.results import Batch
from agedepth.batch.sources import Origin, find_cores, size_of
from agedepth.errors import InputError
from agedepth.formats.dates.options import DateOptions
from agedepth.formats.output import PathLike
from agedepth.formats.tables.faults import listing, quoted
from agedepth.formats.tables.table import Source
from agedepth.inference.chains import Progress, Sampling
from agedepth.models.astrobayes.model import AstroBayes
from agedepth.models.base import Model
from agedepth.models.catalogue import MODELS, make_model
from agedepth.parallel.cluster import Cluster, connected
from agedepth.parallel.executor import run_each, usable_cores
from agedepth.parallel.processes import Lost
from agedepth.section import Section
from agedepth.units import Calendar


def fit_batch(
    source: Source,
    out: PathLike,
    model: Model | str | None = None,
    *,
    exceptions: Source | None = None,
    read: DateOptions | Mapping[str, Any] | None = None,
    section: Section | None = None,
    depths: Source | ArrayLike | None = None,
    step: float | None = None,
    calendar: Calendar = "bp",
    seed: int = DEFAULT_SEED,
    sampling: Sampling | None = None,
    members: int = DEFAULT_MEMBERS,
    time_limit: float = DEFAULT_TIME_LIMIT,
    jobs: int | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
    progress: bool | Progress = True,
    say: Callable[[str], None] = lambda line: None,
) -> Batch:
    """Do what `agedepth batch` does: fit every core, and write the folder of results.

    Called again, it fits only the cores that are missing or whose data or settings changed.

    Args:
        source: A folder of tables, a Bacon runs folder, or one table with a column `core`.
        out: The folder for the results.
        model: A model or its name. By default that of `fit`, or Bacon for a folder with Bacon's
            settings.
        exceptions: A table with a row for each core that has settings of its own.
        read: The options of `read_dates`, for every core.
        section: For every core, such as its coring year.
        depths: Those to list in ages.csv: a table, with a column `core` if they differ by core.
        step: Their spacing, for cores that `depths` and `exceptions` give none.
        calendar: That of all results: "bp", "ce" or "b2k".
        seed: Each core's seed follows from this and its name.
        sampling: As for `fit`.
        members: How many curves of each core are kept. The tables use all the draws.
        time_limit: The seconds after which a core is stopped, and counts as failed.
        jobs: How many cores are fitted at once. By default, one for each processor.
        scheduler: The address of a Dask scheduler, whose workers are used instead.
        overwrite: Whether to replace files in `out` that are not a batch's.
        progress: As for `fit`.
        say: Is given each note on the batch as a whole.

    Raises:
        InputError: The batch cannot be set up, or the folder cannot be written. A core that fails
            is recorded and raises nothing.
    """
    options = BatchOptions(
        seed=seed,
        calendar=calendar,
        step=step,
        members=members,
        time_limit=time_limit,
        jobs=usable_cores() if jobs is None else jobs,
        model=_model_record(model),
        dates=read or {},
        section=section or {},
        sampling=sampling or {},
    )
    folder = Path(out)
    own = {} if exceptions is None else read_exceptions(exceptions)
    paths = _paths(source, exceptions, depths)
    named = files_named(options.parts, *(one.parts for one in own.values()))
    if folder.resolve() in map(Path.resolve, paths):
        raise InputError(f"The results would be mixed with the input {folder}. Use another folder.")
    cores, notes = find_cores(source, options.dates, [*paths, *named, folder])
    _refuse_unknown(own, cores)
    listed = Depths(depths)
    for note in [*notes, *listed.notes(cores)]:
        say(note)

    title = next((path.resolve().name for path in _paths(source)), "Cores")
    with (
        connected(scheduler) as cluster,
        store.opened(folder, [*paths, *named], overwrite) as kept,
        reporting(progress) as report,
    ):
        run = _Run(cores, options, own, listed, kept, cluster, report)
        run.carry_out()
        report("Writing the tables", 1.0)
        settings = options.model_dump(mode="json", exclude_none=True)
        kept.sum_up(cores, title, {"version": agedepth.__version__, **settings})
        if strays := kept.strays(cores):
            say(f"{strays:,} earlier cores are not in this batch. Only their files in cores/ stay.")
    return Batch(folder, run.redone)


@dataclass
class _Run:
    """Brings the file of every core up to date."""

    cores: Mapping[str, Origin]
    options: BatchOptions
    exceptions: Mapping[str, Exceptions]
    depths: Depths
    kept: store.Store
    cluster: Executor | None
    report: Progress
    done: int = 0
    redone: int = 0

    def carry_out(self) -> None:
        run_each(
            fit_core,
            self._outstanding(),
            lambda core, data: self._keep(core.name, data),
            jobs=self.options.jobs,
            executor=self.cluster,
            tick=self._tick,
            time_limit=self.options.time_limit,
            lose=self._lose,
        )

    def _outstanding(self) -> Iterator[Core]:
        # The largest go first, so that no worker is left with one at the end.
        for name in sorted(self.cores, key=lambda name: -size_of(self.cores[name])):
            own, depths = self.exceptions.get(name), self.depths.of(name)
            try:
                core = prepare(name, self.cores[name], self.options, own, depths)
            except Exception as error:
                self._note_unreadable(name, records.explain(error))
            else:
                self.kept.take_back(name)
                if self._is_current(self.kept.record(name), core):
                    self.done += 1
                else:
                    self.kept.withdraw_summaries()
                    yield core
            self._tick()

    def _note_unreadable(self, name: str, fault: str) -> None:
        message = fault.encode(errors="backslashreplace").decode()
        seed, earlier = seed_of(name, self.options.seed), self.kept.record(name)
        record = {"core": name, "status": "failed", "message": message, "seed": seed}
        if record == earlier:
            self.done += 1
            return
        if earlier is not None and earlier["status"] != "failed":
            self.kept.set_aside(name)
        self._keep(name, records.pack(record))

    def _is_current(self, earlier: records.Record | None, core: Core) -> bool:
        return (
            earlier is not None
            and earlier.get("fingerprint") == core.fingerprint
            and not earlier.get("retry")
            and earlier.get("timed_out_after", self.options.time_limit) >= self.options.time_limit
        )

    def _keep(self, name: str, data: bytes) -> None:
        self.kept.keep(name, data)
        self.done += 1
        self.redone += 1

    def _lose(self, core: Core, loss: Lost) -> None:
        if loss.timed_out:
            remedy = "Raise the limit, or look for dates that conflict or for a missing hiatus."
            more: dict[str, Any] = {"timed_out_after": self.options.time_limit}
        else:
            remedy = "If memory ran out, use fewer jobs. It is tried again in the next run."
            more = {"retry": True}
        self._keep(core.name, failure(core, f"Stopped: {loss.message}. {remedy}", **more))

    def _tick(self) -> None:
        idle = isinstance(self.cluster, Cluster) and not self.cluster.slots()
        doing = f"{self.done:,} of {len(self.cores):,} cores" + ", waiting for workers" * idle
        self.report(doing, self.done / len(self.cores))


def _paths(*given: object) -> list[Path]:
    return [Path(one) for one in given if isinstance(one, str | os.PathLike)]


def _model_record(model: Model | str | None) -> dict[str, Any]:
    """The name and only the stated settings, so that a Bacon folder can supply the others."""
    if model is None:
        return {}
    chosen = make_model({"name": model}) if isinstance(model, str) else model
    expect("model", chosen, Model, "ad.Bacon() or 'bacon'")
    if type(chosen) not in MODELS.values():
        raise InputError(f"A batch takes only agedepth's own models, not {type(chosen).__name__}.")
    if isinstance(chosen, AstroBayes):
        raise InputError(f"{chosen.name} needs a cyclic record, and a batch takes only dates.")
    stated = {"name", *chosen.model_fields_set}
    return {name: value for name, value in chosen.record().items() if name in stated}


def _refuse_unknown(names: Mapping[str, Any], cores: Mapping[str, Origin]) -> None:
    if unknown := [name for name in names if name not in cores]:
        near = [f" Did you mean {quoted(one)}?" for one in get_close_matches(unknown[0], cores, 1)]
        raise InputError(
            "The exceptions name cores that are not in the batch: "
            f"{listing(map(quoted, unknown), 8)}. Correct or delete those rows.{''.join(near)}"
        )
