from docs.generate import pages
from docs.generate.descriptions import Undescribed

try:
    for path, text in pages().items():
        path.write_text(text, "utf-8", newline="\n")
except Undescribed as error:
    raise SystemExit(str(error)) from None
