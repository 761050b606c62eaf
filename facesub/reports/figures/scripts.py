"""Helps vl-convert with Indic and Arabic text, which browsers set well unaided.

Its renderer falls back on another font only if that gives as many glyphs, which joined letters do not. And it
gives a syllable only the width of its widest glyph, so that the next would overprint it.
"""

import re
import unicodedata

from facesub.reports.figures.vega import LINE

PAD = "\u2005"  # a quarter of an em, about the width of a vowel sign

_JOINED = "\u0600-\u06ff\u0900-\u0dff"
_SOUTHERN = "\u0b80"  # from Tamil on, vowel signs are as wide as letters
_VIRAMA = "\u094d"
# A letter, then its signs and the consonants that Devanagari joins to it.
_SYLLABLE = re.compile(f"[\u0900-\u0dff](?:(?!\\w)[\u0900-\u0dff]|(?<={_VIRAMA})\\w)+")
_HALF_CONSONANT = re.compile(f"[^\u0930]{_VIRAMA}[^\u0930\u0937]")  # ra and ssa join without taking room
_RUN = re.compile(f"([{_JOINED}](?:[{_JOINED}{PAD} \u200c\u200d]*[{_JOINED}{PAD}])?)")
_FONTS = "Noto Sans {0}, Nirmala UI, Kohinoor {0}, {0} Sangam MN, Lohit {0}, Arial"


def padded(text: str) -> str:
    """With a thin space for each vowel sign or half consonant of a syllable."""

    def pad(syllable: re.Match[str]) -> str:
        signs = sum(unicodedata.category(character) == "Mc" for character in syllable[0])
        if syllable[0] >= _SOUTHERN:
            signs *= 3
        return syllable[0] + PAD * (signs + len(_HALF_CONSONANT.findall(syllable[0])))

    return _SYLLABLE.sub(pad, text)


def with_fonts(svg: str) -> str:
    """With each run of such text set apart, in the usual fonts of Linux, Windows and macOS.

    A `y` of its own makes the renderer shape a run alone, which works for text that is aligned left.
    """
    return re.sub(r'(<text text-anchor="start"[^>]*(?<!/)>)(.*?)(?=</text>)', _text, svg)


def _text(text: re.Match[str]) -> str:
    if not _RUN.search(text[2]):
        return text[0]
    spans = []
    for number, line in enumerate(filter(None, re.split(r"</?tspan[^>]*>", text[2]))):
        for i, run in enumerate(filter(None, _RUN.split(line))):
            start = ' x="0"' if i == 0 else ""
            spans.append(f'<tspan{start} y="{number * LINE}"{_font(run)}>{run}</tspan>')
    return text[1] + "".join(spans)


def _font(run: str) -> str:
    if not _RUN.match(run):
        return ""
    script = unicodedata.name(run[0], "Devanagari").split()[0].title()
    return f' font-family="{_FONTS.format(script)}"'
