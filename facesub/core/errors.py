"""The one error type for users' mistakes, and the wording that its messages share."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

Key = tuple[str | int, ...]


@dataclass(frozen=True)
class Problem:
    """What was found, what is allowed and what to do; `key` is the config entry to blame."""

    text: str
    key: Key = ()


class UserError(Exception):
    """One or more problems that the user can mend."""

    def __init__(self, *problems: str | Problem) -> None:
        super().__init__(*problems)
        self.problems = tuple(dict.fromkeys(Problem(p) if isinstance(p, str) else p for p in problems))

    def __str__(self) -> str:
        if len(self.problems) == 1:
            return self.problems[0].text
        lines = [f"  - {problem.text}" for problem in self.problems[:100]]
        if len(self.problems) > len(lines):
            lines.append(f"  and {len(self.problems) - len(lines)} more")
        return "\n".join([f"{len(self.problems)} problems:", *lines])


class Problems:
    """Collects problems so that the user hears of all of them at once."""

    def __init__(self) -> None:
        self.found: list[Problem] = []

    def add(self, text: str, *key: str | int) -> None:
        self.found.append(Problem(text, key))

    @contextmanager
    def catch(self, *key: str | int) -> Iterator[None]:
        """Record a `UserError` from the block, blaming `key` where it blames nothing, and go on."""
        try:
            yield
        except UserError as error:
            self.found += [Problem(problem.text, problem.key or key) for problem in error.problems]

    def raise_any(self) -> None:
        if self.found:
            raise UserError(*self.found)


def some(names: Iterable[object], most: int = 8) -> str:
    """The first few names, and how many are left."""
    every = [str(name) for name in names]
    return ", ".join(every[:most]) + (f" and {len(every) - most} more" if len(every) > most else "")


def count(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def choices(found: str, valid: Iterable[str]) -> str:
    """A sentence with the nearest valid word, or with all of them."""
    if "," in found:
        return f"Write a list in brackets: [{found[:100]}]."
    words = list(valid)
    nearest = difflib.get_close_matches(found[:100].lower(), words, n=1, cutoff=0.55)
    if nearest:
        return f"Did you mean '{nearest[0]}'?"
    return f"Choose from: {some(words, 30)}." if words else "Remove it."
