"""YAML text as plain data, with the line of every entry.

Scalars stay text until an option asks for a number, so `1e-3` can be a number while `00012` and `no`
can be names. Tags construct nothing.
"""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from facesub.core import limits
from facesub.core.errors import Key, Problem, UserError
from facesub.core.textfile import read_text
from facesub.options import Scalar, as_mapping, fold_key
from facesub.options.trees import replaced
from facesub.recognisers import RECIPES


@dataclass
class Source:
    """A config before validation. `places` says where each entry was given."""

    name: str
    data: dict[str, Any]
    places: dict[Key, str] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)

    def explain(self, problem: Problem) -> str:
        """The problem, led by the file, line and key of the nearest entry that was really given."""
        if not problem.key:
            return problem.text
        given: Key = ()
        for part in problem.key:
            if (*given, part) in self.places:
                given = (*given, part)
        words = ".".join(str(part) for part in problem.key if isinstance(part, str) and part)
        return ": ".join(filter(None, [self.places.get(given, self.name), words, problem.text]))

    def set(self, assignment: str) -> None:
        """Apply a `KEY=VALUE` from the command line."""
        dotted, equals, text = assignment.partition("=")
        if not equals or not dotted.strip():
            raise UserError(f"--set {assignment}: expected KEY=VALUE, such as protocol.repeats=30.")
        reader = _Reader(f"--set {dotted}", Path(), numbered=False)
        value = reader.read(text)
        if fold_key(dotted) == "method":
            value = [self._labelled(item) for item in value] if isinstance(value, list) else self._labelled(value)
        self.put(dotted, value, reader.name)
        self.problems += reader.problems

    def _labelled(self, word: Any) -> Any:
        """The config's own method with that label, unless the word is a kind of method."""
        if not isinstance(word, str) or fold_key(word) in RECIPES.kinds:
            return word
        methods = (as_mapping(self.data) or {}).get("method")
        entries = map(as_mapping, methods if isinstance(methods, list) else [methods])
        return next((entry for entry in entries if entry and entry.get("label") == word), word)

    def put(self, dotted: str, value: Any, place: str) -> None:
        """Replace the entry at a dotted key. A list takes a position, counted from 0."""
        parts = dotted.strip().split(".")
        if len(parts) > limits.CONFIG_DEPTH or parts[0].isdecimal():
            raise UserError(f"{place}: there is no such key.")
        try:
            self.data, key = replaced(self.data, parts, value)
        except ValueError as error:
            raise UserError(f"{place}: {error}.") from None
        self.places = {at: where for at, where in self.places.items() if at[: len(key)] != key}
        for end in range(1, len(key) + 1):
            self.places.setdefault(key[:end], place)


class _Reader:
    def __init__(self, name: str, folder: Path, numbered: bool = True) -> None:
        self.name, self.folder, self.numbered = name, folder, numbered
        self.places: dict[Key, str] = {}
        self.problems: list[Problem] = []
        self.values = 0

    def read(self, text: str) -> Any:
        try:
            self._measure(text)
            documents = [node for node in yaml.compose_all(text, yaml.BaseLoader) if node.value != ""]
        except yaml.MarkedYAMLError as error:
            raise UserError(self._syntax(error)) from None
        except (yaml.YAMLError, ValueError, OverflowError) as error:
            raise UserError(f"{self.name}: not valid YAML: {str(error).splitlines()[0]}.") from None
        if len(documents) > 1:
            raise UserError(f"{self._at(documents[1].start_mark)}: a second YAML document; keep one a file.")
        return self._convert(documents[0], ()) if documents else None

    def _syntax(self, error: yaml.MarkedYAMLError) -> str:
        what = error.problem or "unexpected text"
        hint = "Check the indentation, brackets and quotes there."
        if "\\t" in what:
            hint = "YAML takes spaces, not tabs."
        elif "escape" in what or "escape" in (error.context or "") or "hexadecimal" in what:
            hint = "Write a path with backslashes in single quotes or without quotes."
        elif "alias" in what or "alias" in (error.context or ""):
            hint = "Put a pattern that starts with * in quotes."
        opened = error.context_mark
        if opened is not None and error.problem_mark is not None and opened.line != error.problem_mark.line:
            what += f" ({error.context} from line {opened.line + 1})"
        return f"{self._at(error.problem_mark or opened)}: not valid YAML: {what}. {hint}"

    def _at(self, mark: Any) -> str:
        return f"{self.name}:{mark.line + 1}" if self.numbered and mark else self.name

    def _measure(self, text: str) -> None:
        """Refuse a huge or deep document before the recursive composer meets it."""
        depth = 0
        for number, event in enumerate(yaml.parse(text, yaml.BaseLoader)):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            self._require_modest(number // 2, depth, event.start_mark)

    def _require_modest(self, values: int, depth: int, mark: Any) -> None:
        if depth > limits.CONFIG_DEPTH:
            raise UserError(f"{self._at(mark)}: nested deeper than the limit of {limits.CONFIG_DEPTH} levels.")
        if values > limits.CONFIG_VALUES:
            raise UserError(
                f"{self._at(mark)}: more than the limit of {limits.CONFIG_VALUES:,} values, aliases expanded."
            )

    def _convert(self, node: yaml.Node, key: Key, depth: int = 0) -> Any:
        self.values += 1
        self._require_modest(self.values, depth, node.start_mark)
        if "python" in node.tag:
            raise UserError(f"{self._at(node.start_mark)}: Python tags are not allowed in a config.")
        if isinstance(node, yaml.ScalarNode):
            if not node.style and node.value in ("", "~", "null", "Null", "NULL"):
                return None
            scalar = Scalar(node.value)
            scalar.folder, scalar.quoted = self.folder, bool(node.style)
            return scalar
        if isinstance(node, yaml.SequenceNode):
            self.places |= {(*key, i): self._at(item.start_mark) for i, item in enumerate(node.value)}
            return [self._convert(item, (*key, i), depth + 1) for i, item in enumerate(node.value)]
        return self._mapping(node, key, depth)

    def _mapping(self, node: yaml.Node, key: Key, depth: int) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        own: dict[str, Any] = {}
        seen: dict[str, int] = {}
        for name, value in node.value:
            where = self._at(name.start_mark)
            if not isinstance(name, yaml.ScalarNode):
                raise UserError(f"{where}: a key must be a plain word.")
            if name.value == "<<":
                for part in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                    if not isinstance(part, yaml.MappingNode):
                        raise UserError(f"{where}: '<<' merges mappings only.")
                    merged = self._convert(part, key, depth + 1) | merged
                continue
            folded = fold_key(name.value)
            if folded in seen:
                repeat = f"the key '{name.value}' is repeated (first on line {seen[folded]})"
                self.problems.append(Problem(f"{where}: {repeat}. Keep one, or give a list of values."))
            seen[folded] = name.start_mark.line + 1
            self.places[(*key, folded)] = where
            own[name.value] = self._convert(value, (*key, folded), depth + 1)
        return merged | own


def read_source(path: Path) -> Source:
    reader = _Reader(str(path), path.absolute().parent)
    # Text pasted from a web page has no-break spaces, which YAML does not take for spaces.
    data = reader.read(read_text(path, limits.CONFIG_BYTES).replace("\xa0", " "))
    if not isinstance(data, dict):
        raise UserError(f"{path}: a config is a set of 'key: value' lines, such as 'dataset: orl'.")
    return Source(str(path), data, reader.places, reader.problems)
