"""A document is a list of headings, paragraphs and tables of plain text. Each format escapes it its own way."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Heading:
    text: str
    level: int = 2


class Strong(str):
    """A table's best value."""


@dataclass(frozen=True)
class Table:
    """The first `labels` columns name the row. `legend` explains the marks."""

    header: list[str]
    rows: list[list[str]]
    caption: str = ""
    legend: str = ""
    labels: int = 1


Block = Heading | Table | str


def _one_line(text: str) -> str:
    """Control characters could end a table row or drive a terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]", " ", text)


def _grid(table: Table, style: str, cell: Callable[[str], str]) -> str:
    from tabulate import tabulate

    rows = [[cell(text) for text in row] for row in table.rows]
    return tabulate(rows, [cell(text) for text in table.header], style, disable_numparse=True)


def as_text(blocks: Sequence[Block]) -> str:
    parts = []
    for block in blocks:
        if isinstance(block, Table):
            grid = _grid(block, "simple", _one_line)
            parts.append("\n".join(filter(None, [_one_line(block.caption), grid, _one_line(block.legend)])))
        else:
            parts.append(_one_line(block if isinstance(block, str) else block.text))
    return "\n\n".join(parts) + "\n"


def _markdown(text: str) -> str:
    plain = _one_line(text).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    # An underscore inside a word is no emphasis, and is left readable.
    plain = re.sub(r"[\\`*\[\]|$~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", plain)
    return f"**{plain}**" if isinstance(text, Strong) else plain


def _paragraph(text: str) -> str:
    return re.sub(r"^(\s*\d*)([#+=-]|(?<=\d)[.)](?=\s))", r"\1\\\2", _markdown(text))


def as_markdown(blocks: Sequence[Block]) -> str:
    parts = []
    for block in blocks:
        if isinstance(block, Table):
            parts += [_paragraph(block.caption), _grid(block, "github", _markdown), _paragraph(block.legend)]
        else:
            parts.append(
                _paragraph(block) if isinstance(block, str) else f"{'#' * block.level} {_markdown(block.text)}"
            )
    return "\n\n".join(filter(None, parts)) + "\n"


_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {character: f"{{{character}}}" for character in "[]*-"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        '"': "''",
        "–": "--",
        "−": "$-$",
        "×": r"$\times$",
        "χ": r"$\chi$",
        "²": "$^2$",
        "†": r"$^\dagger$",
        "‡": r"$^\ddagger$",
    }
)


def _latex(text: str) -> str:
    plain = _one_line(text).translate(_LATEX)
    return f"\\textbf{{{plain}}}" if isinstance(text, Strong) else plain


def as_latex(blocks: Sequence[Block]) -> str:
    """Floating booktabs tables."""
    lines = [r"% Needs \usepackage{booktabs}"]
    for block in blocks:
        if not isinstance(block, Table):
            lines += [_latex(block) if isinstance(block, str) else f"\\paragraph{{{_latex(block.text)}}}", ""]
            continue
        header, *rows = (" & ".join(map(_latex, row)) + r" \\" for row in [block.header, *block.rows])
        lines += [
            r"\begin{table}[htbp]",
            r"\centering\small",
            f"\\caption{{{_latex(f'{block.caption} {block.legend}'.strip())}}}",
            f"\\begin{{tabular}}{{{'l' * len(block.header)}}}",
            r"\toprule",
            header,
            r"\midrule",
            *rows,
            r"\bottomrule",
            r"\end{tabular}",
            r"\end{table}",
            "",
        ]
    return "\n".join(lines)


FORMATS = {"text": as_text, "markdown": as_markdown, "latex": as_latex}
