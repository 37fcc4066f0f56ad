"""What every model offers."""

from abc import abstractmethod
from typing import Any, ClassVar, Self

from agedepth.errors import InputError
from agedepth.evidence.factors import FactorKind
from agedepth.inference.chains import Run
from agedepth.posterior.problem import Problem
from agedepth.posterior.result import Draws
from agedepth.settings import Settings


class Model(Settings):
    """A prior over increasing curves, with its settings and its way of drawing the posterior."""

    name: ClassVar[str]
    accepts: ClassVar[frozenset[FactorKind]] = frozenset({"point"})

    def refuse_unusable(self, problem: Problem) -> None:
        """Raise if some evidence has factors that this model cannot take."""
        for part in problem.evidence:
            if not part.factor_kinds <= self.accepts:
                raise InputError(
                    f"The {type(self).__name__} model cannot use {part.kind}. "
                    "Choose another model, or leave that evidence out. The default, Auto, takes "
                    "every kind."
                )

    def complete(self, problem: Problem) -> Problem:
        """The problem with whatever this model adds to it, such as breaks of its own."""
        return problem

    def resolve(self, problem: Problem) -> Self:
        """The same model, with the settings that were left out derived from the data."""
        return self

    @abstractmethod
    def sample(self, problem: Problem, run: Run) -> Draws:
        """Draw from the posterior. The model must have been resolved."""

    def record(self) -> dict[str, Any]:
        """The name and settings as plain values, from which `make_model` rebuilds it."""
        return {"name": self.name, **self.model_dump(mode="json", exclude_none=True)}
