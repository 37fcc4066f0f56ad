"""The text of a script becomes a tree of statements."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from lark import Lark, Token, Transformer, UnexpectedCharacters, UnexpectedToken

from agedepth.errors import InputError
from agedepth.formats.tables.faults import quoted

MAX_CHARACTERS = 1_000_000
MAX_NESTING = 30
MAX_EVENTS = 10_000

_LANDMARKS = re.compile(
    r""""(?:\\.|[^"\\\n])*"?|'(?:\\.|[^'\\\n])*'?|//[^\n]*|/\*[\s\S]*?(?:\*/|\Z)|[(){}]"""
    r"|\b(?:var|let|const|for|while|do|if|function)\b|(?i:\b(?:r_date|r_f14c|c_date)\b)"
)
_TERMINALS = {
    "NAME": "a name",
    "NUMBER": "a number",
    "STRING": "text in quotes",
    "SIGN": "an operator",
    "TIMES": "an operator",
    "JOIN": "an operator",
    "$END": "the end of the script",
}


@dataclass(frozen=True)
class Word:
    """A name with no brackets after it."""

    name: str
    line: int


@dataclass(frozen=True)
class Chain:
    """Terms of one precedence, each after its operator, from left to right."""

    first: Expression
    rest: tuple[tuple[str, Expression], ...]


@dataclass(frozen=True)
class Call:
    """A command or function, with the statements in its braces."""

    name: str
    line: int
    arguments: tuple[Expression, ...]
    body: tuple[Statement, ...] = ()

    @property
    def key(self) -> str:
        """The name in lower case, since real scripts vary in case."""
        return self.name.lower()

    @property
    def label(self) -> str:
        """The optional name that leads the arguments."""
        first = self.arguments[0] if self.arguments else ""
        return first if isinstance(first, str) else ""

    @property
    def operands(self) -> tuple[Expression, ...]:
        """The arguments after the label."""
        has_label = bool(self.arguments) and isinstance(self.arguments[0], str)
        return self.arguments[has_label:]


@dataclass(frozen=True)
class Assignment:
    """`name = value`."""

    name: str
    line: int
    value: Expression


@dataclass(frozen=True)
class Block:
    """Braces that follow no command."""

    line: int
    body: tuple[Statement, ...]


Expression = float | str | Word | Chain | Call
Statement = Call | Assignment | Block | Word


def parse(text: str, source: str) -> tuple[Statement, ...]:
    """The statements of a script. `source` names it in messages."""
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"{source} is longer than the limit of {MAX_CHARACTERS:,} characters")
    text = re.sub(r"\r\n?", "\n", text)
    _check_outline(text, source)
    try:
        statements: Any = _parser().parse(text)
    except UnexpectedToken as error:
        token = error.token
        found = _TERMINALS["$END"] if token.type == "$END" else quoted(token)
        raise _syntax_error(source, error, found) from None
    except UnexpectedCharacters as error:
        if error.char in "\"'“”‘’":
            raise InputError(
                f"{source}, line {error.line}, column {error.column}: expected text between two "
                'straight quotes on one line, as in "name"'
            ) from None
        raise _syntax_error(source, error, quoted(error.char)) from None
    return statements


def _syntax_error(source: str, error: Any, found: str) -> InputError:
    expected = {
        _TERMINALS.get(name) or quoted(_parser().get_terminal(name).pattern.value)
        for name in error.interactive_parser.accepts()
    }
    return InputError(
        f"{source}, line {error.line}, column {error.column}: found {found}, but expected "
        f"{' or '.join(sorted(expected))}"
    )


def _check_outline(text: str, source: str) -> None:
    """Refuse deep nesting, and the programming that the grammar has no words for."""
    depth, dates, keywords = 0, 0, []
    for line, mark in _landmarks(text):
        depth += (mark in "({") - (mark in ")}")
        if depth > MAX_NESTING:
            raise InputError(
                f"{source}, line {line}: brackets are nested deeper than the limit of {MAX_NESTING}"
            )
        if mark.startswith("/*") and not mark[2:].endswith("*/"):
            raise InputError(f"{source}, line {line}: expected */ to end the comment begun here")
        # Checking each date against its curve takes a while, so too many are refused first.
        dates += mark[1:2] == "_" and mark[0].isalpha()
        if dates > MAX_EVENTS:
            raise InputError(f"{source} has more events than the limit of {MAX_EVENTS:,}")
        if mark.isalpha():
            keywords.append(f"'{mark}' on line {line}")
    if keywords:
        raise InputError(
            f"{source}: variables, loops and functions are not run ({', '.join(keywords[:50])}); "
            "write out the commands that they stand for"
        )


def _landmarks(text: str) -> Iterator[tuple[int, str]]:
    line, position = 1, 0
    for match in _LANDMARKS.finditer(text):
        line += text.count("\n", position, match.start())
        position = match.start()
        yield line, match.group()


@cache
def _parser() -> Lark:
    return Lark.open_from_package(
        __package__, "grammar.lark", parser="lalr", transformer=_Builder()
    )


def _term(node: Any) -> Expression:
    if not isinstance(node, Token):
        return node
    if node.type == "NUMBER":
        return float(node)
    if node.type == "STRING":
        return re.sub(r"\\(.)", r"\1", node[1:-1])
    return Word(str(node), node.line or 0)


class _Builder(Transformer[Token, Any]):
    """Builds the records above while parsing: one method a rule of the grammar."""

    def start(self, statements: list[Statement]) -> tuple[Statement, ...]:
        return tuple(statements)

    def command(self, parts: list[Any]) -> Call:
        return replace(parts[0], body=parts[1].body) if len(parts) > 1 else parts[0]

    def assignment(self, parts: list[Any]) -> Assignment:
        return Assignment(str(parts[0]), parts[0].line, _term(parts[1]))

    def block(self, parts: list[Any]) -> Block:
        return Block(parts[0].line, tuple(parts[1:]))

    def word(self, parts: list[Token]) -> Expression:
        return _term(parts[0])

    def call(self, parts: list[Any]) -> Call:
        return Call(str(parts[0]), parts[0].line, tuple(map(_term, parts[1:])))

    def signed(self, parts: list[Any]) -> Chain:
        return Chain(_term(parts[1]), (("*", float(f"{parts[0]}1")),))

    def sum(self, parts: list[Any]) -> Chain:
        rest = zip(map(str, parts[1::2]), map(_term, parts[2::2]), strict=True)
        return Chain(_term(parts[0]), tuple(rest))

    product = joined = sum
