"""Text in a figure: how wide it is, where it folds, and its SVG. Sizes are in points."""

import re
import unicodedata
from html import escape

from harness.present.escape import one_line

SIZE, LINE = 8, 10
FONTS = "Arimo,Arial,Helvetica,'Liberation Sans',sans-serif"  # but for the last, of equal widths

_BY_WIDTH = {
    0.222: "ijl'",
    0.278: " !,./:;I[\\]ft|",
    0.333: '"()*-`r{}',
    0.5: "Jcksvxyz^",
    0.611: "+<=>~FTZ",
    0.667: "&ABEKPSVXY",
    0.722: "CDHNRUw",
    0.778: "GOQ",
    0.833: "Mm",
    0.889: "%",
    1.015: "@W",
}
_WIDTHS = {sign: width for width, signs in _BY_WIDTH.items() for sign in signs}
_BOLDER = 1.08
_BREAKS = re.compile(r"[^ /:-]*[ /:-]|[^ /:-]+")


def width(text: str, *, bold: bool = False) -> float:
    return SIZE * sum(map(_em, one_line(text))) * (_BOLDER if bold else 1)


def folded(text: str, room: float, *, bold: bool = False) -> list[str]:
    """Between words if it can, then after a name's separators, and last between any two letters."""

    def fits(line: str) -> bool:
        return width(line.rstrip(), bold=bold) <= room

    lines = [""]
    for word in re.findall(r"[^ ]+ ?", one_line(text)):
        for part in [word] if fits(word) else _BREAKS.findall(word):
            for piece in [part] if fits(part) else part:
                if lines[-1] and not fits(lines[-1] + piece):
                    lines.append("")
                lines[-1] += piece
    return [line.strip() for line in lines if line.strip()]


def written(x: float, y: float, text: str, anchor: str = "start", *, bold: bool = False) -> str:
    """The length is stated, so that a reader's wider font cannot run over the edge."""
    style = ' font-weight="bold"' if bold else ""
    style += "" if anchor == "start" else f' text-anchor="{anchor}"'
    if text.isascii() and len(text) > SIZE:
        style += f' textLength="{width(text, bold=bold):.1f}" lengthAdjust="spacingAndGlyphs"'
    shown = xml_text(text)
    if any(unicodedata.bidirectional(sign) in ("R", "AL") for sign in text):
        shown = f"\u2068{shown}\u2069"  # it runs the way of its first letter, and keeps `7B` whole
    return f'<text x="{x:.1f}" y="{y:.1f}"{style}>{shown}</text>'


def xml_text(text: str) -> str:
    return escape(re.sub("[\ufffe\uffff]", "\ufffd", one_line(text)))


def _em(sign: str) -> float:
    """Generous beyond ASCII, where the font is not known."""
    if sign.isascii():
        return _WIDTHS.get(sign, 0.556)
    if unicodedata.combining(sign):
        return 0
    if unicodedata.category(sign) == "So":
        return 1.25
    return 1 if sign.isupper() or unicodedata.east_asian_width(sign) in "WF" else 0.75
