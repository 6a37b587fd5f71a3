"""Taking a query apart: `I50*|J43* & age>=65 & not heart failure except I50.9`."""

import operator
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

COMPARE: dict[str, Callable] = {
    "<=": operator.le, ">=": operator.ge, "!=": operator.ne,
    "<": operator.lt, ">": operator.gt, "=": operator.eq,
}  # fmt: skip
_SIGN = re.compile("<=|>=|!=|==|[<>=≤≥≠]")
_PLAIN_SIGNS = {"==": "=", "≤": "<=", "≥": ">=", "≠": "!="}
_JOINT = re.compile(r"(&|\||\s+except\s+)")
_NOT = re.compile(r"(?is)not\s+(.+)")
_MOST_JOINTS = 12  # in one name


class Names(Protocol):
    """What the parser must know of the data, since its names may hold any sign."""

    def has_name(self, text: str) -> bool:
        """Whether this is a code or an item, in full."""

    def has_subject(self, text: str) -> bool:
        """Whether this can stand before a sign."""

    def has_compound(self, text: str) -> bool:
        """Whether this text, which holds `&`, `|` or "except", belongs to one name."""


@dataclass
class Term:
    """`subject`, a sign and the choices after it; or, without a subject, one code or some words."""

    subject: str | None
    sign: str
    choices: list[str]

    def __str__(self) -> str:
        return (f"{self.subject}{self.sign}" if self.subject else "") + "|".join(self.choices)


@dataclass
class Clause:
    """Met by any of `terms`, leaving aside the codes of `excepted`; or, if `negated`, by none."""

    negated: bool = False
    terms: list[Term] = field(default_factory=list)
    excepted: list[Term] = field(default_factory=list)

    def __str__(self) -> str:
        sides = ("|".join(map(str, terms)) for terms in (self.terms, self.excepted) if terms)
        return "not " * self.negated + " except ".join(sides)


def parse(query: str, names: Names) -> list[Clause]:
    """The clauses of a query, all of which must be met."""
    if not isinstance(query, str):
        raise ValueError(f"A query is text like 'DIED=1' or 'heart failure', not {query!r}.")
    clauses, terms = [Clause()], None
    for joint, text in _pieces(query, names):
        if joint == "&" or terms is None:
            clauses.append(Clause())
            terms = clauses[-1].terms
            if (negated := _NOT.fullmatch(text)) and not _is_named(text, names):
                clauses[-1].negated, text = True, negated[1]
        elif joint == "except":
            terms = clauses[-1].excepted
        if text:
            _add(terms, _term(text, names))
    return [clause for clause in clauses if clause.terms]


def _is_named(text: str, names: Names) -> bool:
    """Whether a text starts with a name, as "not done>=1" may."""
    return names.has_name(text) or names.has_subject(_SIGN.split(text)[0].strip())


def _add(terms: list[Term], term: Term) -> None:
    """In `DX=250*|428*`, the second choice belongs to the subject of the first."""
    last = terms[-1] if terms else None
    follows = last and last.subject and last.sign in ("=", "!=")
    if (
        last
        and follows
        and (
            term.subject is None
            or ((term.subject, term.sign) == (last.subject, "=") and last.sign == "=")
        )
    ):
        last.choices += term.choices
    else:
        terms.append(term)


def _pieces(query: str, names: Names) -> list[tuple[str, str]]:
    """Each stretch of text with the joint before it. A joint inside a name is no joint."""
    parts, pieces, at = ["", *_JOINT.split(query)], [], 0
    while at < len(parts):
        ends = range(min(len(parts), at + 2 * _MOST_JOINTS), at + 2, -2)
        runs = ((end, "".join(parts[at + 1 : end]).strip()) for end in ends)
        whole = (run for run in runs if any(map(names.has_compound, _readings(run[1]))))
        end, text = next(whole, (at + 2, parts[at + 1].strip()))
        pieces.append((parts[at].strip(), text))
        at = end
    return pieces


def _readings(text: str) -> list[str]:
    """The parts of a text that could be a name holding all of its joints."""
    text = text.removeprefix("not ")
    sides = [
        text,
        *(side for s in _SIGN.finditer(text) for side in (text[: s.start()], text[s.end() :])),
    ]
    sides += [re.sub(r"^\w+\((.*)\)\s*$", r"\1", side) for side in sides]
    n_joints = len(_JOINT.findall(text))
    return [side.strip() for side in sides if len(_JOINT.findall(side)) == n_joints]


def _term(text: str, names: Names) -> Term:
    signs = [sign for sign in _SIGN.finditer(text) if sign.start()]
    known = [sign for sign in signs if names.has_subject(text[: sign.start()].strip())]
    if names.has_name(text):
        first = next((sign for sign in known if sign[0][0] == "="), None)
        if first is None:
            return Term(None, "=", [text])
        return Term(text[: first.start()].strip(), "=", [text[first.start() + 1 :].strip()])
    if not signs:
        return Term(None, "=", [text])
    sign = known[-1] if known else signs[0]
    subject, rest = text[: sign.start()].strip(), text[sign.end() :].strip()
    return Term(subject, _PLAIN_SIGNS.get(sign[0], sign[0]), [rest])
