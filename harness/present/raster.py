"""An SVG as a PNG for print. The font comes with the extra, so a bare machine draws text too."""

import struct
import unicodedata
import zlib
from html import escape, unescape

from harness.base.errors import BadInput, import_extra
from harness.present.saving import SIGNATURE

DPI = 300

_HEADER = 33  # bytes of a PNG's signature and first chunk
_NO_CHARACTER = "\u0378"  # unassigned, so it is drawn as any missing one is
_SAMPLE = '<svg xmlns="http://www.w3.org/2000/svg" width="40" height="40"><text x="9" y="28">{}'


def png(svg: str) -> bytes:
    """Its size on paper is that of the SVG. Scripts that our font lacks need a system's font."""
    signs = {sign for sign in unescape(svg) if not sign.isascii()}
    foreign = _missing({s for s in signs if unicodedata.category(s) not in ("Zs", "Cf")})
    if missing := sorted(_missing(foreign, system_fonts=True)):
        raise BadInput(
            f"No font on this machine has {' '.join(missing[:8])}, so the PNG would show boxes. "
            "Install one that does, such as Noto Sans; or write an .svg; or rename a model with "
            "`names=`."
        )
    # resvg counts points by the dpi, but leaves a size that is given in pixels as it is.
    zoom = 1 if 'pt" viewBox' in svg else DPI / 96
    image = _drawn(svg, bool(foreign), zoom)
    per_metre = round(DPI / 0.0254)
    chunks = (
        _chunk(b"pHYs", struct.pack(">IIB", per_metre, per_metre, 1)),
        _chunk(b"tEXt", b"Software\0" + SIGNATURE.encode("ascii")),
    )
    return b"".join([image[:_HEADER], *chunks, image[_HEADER:]])


def _missing(signs: set[str], *, system_fonts: bool = False) -> set[str]:
    """resvg says nothing of a missing glyph, so each sign is drawn alone."""

    def sample(sign: str) -> bytes:
        return _drawn(_SAMPLE.format(escape(sign)) + "</text></svg>", system_fonts, 1)

    box = sample(_NO_CHARACTER) if signs else b""
    return {sign for sign in signs if sample(sign) == box}


def _drawn(svg: str, system_fonts: bool, zoom: float) -> bytes:
    font = import_extra("fontpkg_arimo", "png")
    drawn = import_extra("resvg_py", "png").svg_to_bytes(
        svg_string=svg,
        dpi=DPI,
        zoom=zoom,
        font_dirs=[str(font.ROOT)],
        font_family=font.FAMILY,
        sans_serif_family=font.FAMILY,
        skip_system_fonts=not system_fonts,
    )
    return bytes(drawn)


def _chunk(kind: bytes, data: bytes) -> bytes:
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
