"""A document is a list of headings, paragraphs and tables of plain text. Each format escapes it its own way."""

import html
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby


@dataclass(frozen=True)
class Heading:
    text: str
    level: int = 2


class Strong(str):
    """A table's best value."""


@dataclass(frozen=True)
class Table:
    """The first `labels` columns name the row. `legend` explains the marks.

    `groups`, if given, has a title over each of the other columns, which neighbours may share.
    """

    header: list[str]
    rows: list[list[str]]
    caption: str = ""
    legend: str = ""
    labels: int = 1
    groups: Sequence[str] = ()

    def spans(self) -> list[tuple[str, int]]:
        """The groups' titles, and how many columns each stands over."""
        return [(title, len(list(columns))) for title, columns in groupby(self.groups)]


Block = Heading | Table | str


def _one_line(text: str) -> str:
    """Control characters could end a table row or drive a terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]", " ", text)


def _grid(table: Table, style: str, cell: Callable[[str], str], joint: str) -> str:
    """These styles cannot span columns, so each head has its group's title, then the `joint`."""
    from tabulate import tabulate

    rows = [[cell(text) for text in row] for row in table.rows]
    header = [cell(text) for text in table.header]
    for column, title in enumerate(table.groups, table.labels):
        header[column] = cell(title) + joint + header[column]
    return tabulate(rows, header, style, disable_numparse=True)


def as_text(blocks: Sequence[Block]) -> str:
    parts = []
    for block in blocks:
        if isinstance(block, Table):
            grid = _grid(block, "simple", _one_line, "\n")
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
            parts += [_paragraph(block.caption), _grid(block, "github", _markdown, ", "), _paragraph(block.legend)]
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
        "±": r"$\pm$",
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


def _latex_groups(table: Table) -> list[str]:
    if not table.groups:
        return []
    titles, rules, start = [], [], table.labels + 1
    for title, width in table.spans():
        titles.append(f"\\multicolumn{{{width}}}{{c}}{{{_latex(title)}}}")
        rules.append(f"\\cmidrule(lr){{{start}-{start + width - 1}}}")
        start += width
    return ["& " * table.labels + " & ".join(titles) + r" \\", " ".join(rules)]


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
            *_latex_groups(block),
            header,
            r"\midrule",
            *rows,
            r"\bottomrule",
            r"\end{tabular}",
            r"\end{table}",
            "",
        ]
    return "\n".join(lines)


_HTML_HEAD = """<!doctype html>
<meta charset="utf-8">
<title>facesub</title>
<style>
body { font-family: sans-serif }
table { border-collapse: collapse; border-block: 2px solid }
thead { border-bottom: 1px solid }
th, td { padding: 0.2em 0.7em; text-align: left; white-space: nowrap }
</style>"""


def _html(tag: str, text: str, attributes: str = "") -> str:
    plain = html.escape(_one_line(text))
    content = f"<strong>{plain}</strong>" if isinstance(text, Strong) else plain
    return f"<{tag}{attributes}>{content}</{tag}>"


def _html_table(table: Table) -> list[str]:
    def row(tag: str, texts: Sequence[str]) -> str:
        return f"<tr>{''.join(_html(tag, text) for text in texts)}</tr>"

    head = [row("th", table.header)]
    if table.groups:
        spans = (_html("th", title, f' colspan="{width}"') for title, width in [("", table.labels), *table.spans()])
        head.insert(0, f"<tr>{''.join(spans)}</tr>")
    body = (row("td", texts) for texts in table.rows)
    return [_html("p", table.caption), "<table><thead>", *head, "</thead>", *body, "</table>", _html("p", table.legend)]


def as_html(blocks: Sequence[Block]) -> str:
    """A plain page, whose tables paste into a word processor."""
    lines = [_HTML_HEAD]
    for block in blocks:
        if isinstance(block, Table):
            lines += _html_table(block)
        else:
            lines.append(_html("p", block) if isinstance(block, str) else _html(f"h{block.level}", block.text))
    return "\n".join(lines) + "\n"


FORMATS = {"text": as_text, "markdown": as_markdown, "latex": as_latex, "html": as_html}
