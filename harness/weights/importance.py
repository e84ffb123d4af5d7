"""Importance matrices: the mean square of each input of a weight matrix, over a calibration text.

Whatever it came from, a matrix is rewritten as JSON Lines and kept in the cache under its digest.
Quantizing reads only that form, and a run holds a copy. So a replay rebuilds the same weights
without the text, which may be private, and without the paths that llama-imatrix writes down.
"""

import io
import json
import math
import shutil
import struct
from array import array
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from harness.base import limits
from harness.base.errors import BadInput, Finding, import_extra
from harness.base.files import Encodings, drafted, inside, read_lines, read_text, require_file
from harness.core.digest import digest_file, digest_of, digest_text
from harness.weights.cache import Weights, cache_folder, weights_digest, writing
from harness.weights.header import read_header

FILE = "imatrix.jsonl"  # in a run's folder

_START = '{"imatrix": 1, '
_EXACT_DIGITS = 9  # of a 32-bit float
_MEASURED_DIGITS = 5  # more would only lengthen the file
_RECIPE = 1  # raise it when the same text gives another matrix


class Matrix(NamedTuple):
    chunks: int  # of text, that it was measured on
    means: Mapping[str, "array[float]"]  # by tensor; one expert's after another's


Measure = Callable[[Weights, str], Matrix]  # of unquantized weights, on a text


def matrix_for(source: Weights, given: Path, measure: Measure) -> tuple[str, str | None]:
    """The digest of the matrix that `given` is or leads to, and the text if it is one."""
    require_file(given, limits.TABLE_FILE_BYTES)
    with given.open("rb") as file:
        head = file.read(len(_START))
    if head.startswith(b"GGUF"):
        return _once(weights_digest(given), lambda: _keep(_from_gguf(given), _EXACT_DIGITS)), None
    if head == _START.encode():
        return _adopt(given), None
    if head[2:4] == b"\0\0" and head[6:8] == b"\0\0" and head[0] != 0xFF:  # a count and a length
        return _once(weights_digest(given), lambda: _keep(_from_dat(given), _EXACT_DIGITS)), None
    text = read_text(given, limits.DOCUMENT_BYTES, Encodings().of(given))
    key = source.digest, digest_text(text)
    return _once(key, lambda: _keep(measure(source, text), _MEASURED_DIGITS)), text


def kept_matrix(digest: str) -> Path | None:
    path = place_of(digest)
    return path if path.is_file() and digest_file(path) == digest else None


def read_matrix(path: Path) -> Matrix:
    try:
        rows = map(json.loads, read_lines(path))
        chunks, means = int(next(rows)["chunks"]), dict[str, "array[float]"]()
        for row in rows:
            values = array("f", row["values"])
            if not all(0 <= value < math.inf for value in values):
                raise ValueError
            means |= dict.fromkeys(map(str, row["tensors"]), values)
        if not means:
            raise ValueError
    except (ValueError, TypeError, LookupError, OverflowError, RecursionError, StopIteration):
        raise BadInput(f"{path} is a damaged importance matrix. Copy it again.") from None
    return Matrix(chunks, means)


def copy_into_run(digest: str, folder: Path) -> None:
    shutil.copyfile(place_of(digest), folder / FILE)


def adopt_from_run(folder: Path) -> None:
    """Put a run's matrix where its replay will look. What is amiss there, verifying has found."""
    with suppress(BadInput):
        require_file(path := inside(folder, FILE), limits.TABLE_FILE_BYTES)
        _adopt(path)


def matrix_findings(folder: Path, digest: str | None) -> Iterator[Finding]:
    path = inside(folder, FILE)
    if (found := digest_file(path) if path.is_file() else None) != digest:
        problem = "it is not the importance matrix that run.json names"
        yield Finding(FILE, problem, digest or "none", found or "none")


def _from_gguf(path: Path) -> Matrix:
    header = read_header(path)
    names = [name.removesuffix(".in_sum2") for name in header.tensors if name.endswith(".in_sum2")]
    if not names:
        raise BadInput(
            f"{path} is a GGUF file, but no importance matrix. Give `imatrix=` the file that "
            "llama-imatrix wrote, or a text."
        )
    import numpy as np

    data: dict[str, Any] = {
        tensor.name: tensor.data
        for tensor in import_extra("gguf", "llama").GGUFReader(path).tensors
    }
    means = {}
    try:
        for name in names:
            counts = data[f"{name}.counts"].reshape(-1, 1)
            sums = data[f"{name}.in_sum2"].reshape(len(counts), -1)
            # An expert that no token chose weighs all its inputs alike, as in llama-quantize.
            values = np.divide(sums, counts, out=np.ones(sums.shape, np.float32), where=counts > 0)
            if not (np.isfinite(values).all() and (values >= 0).all()):
                raise ValueError
            means[name] = array("f", values.tobytes())
    except (KeyError, ValueError):
        raise BadInput(f"{path} is a damaged importance matrix. Make or fetch it again.") from None
    chunks = header.metadata.get("imatrix.chunk_count")
    return Matrix(chunks if isinstance(chunks, int) else 0, means)


def _from_dat(path: Path) -> Matrix:
    """llama-imatrix's format before GGUF, in which many published matrices still are."""
    file, means = io.BytesIO(path.read_bytes()), {}

    def count() -> int:
        return int(struct.unpack("<I", file.read(4))[0])

    try:
        for _ in range(count()):
            name, calls, size = file.read(count()).decode(), count(), count()
            sums = array("f", file.read(4 * size))
            if len(sums) < size or not all(0 <= value < math.inf for value in sums):
                raise ValueError
            means[name] = array("f", (value / (calls or 1) for value in sums))
    except (struct.error, ValueError):
        raise BadInput(f"{path} is a damaged importance matrix. Make or fetch it again.") from None
    return Matrix(int.from_bytes(file.read(4), "little"), means)


def _keep(matrix: Matrix, digits: int) -> str:
    sharing: dict[str, list[str]] = {}  # queries, keys and values have one input
    for name, values in sorted(matrix.means.items()):
        sharing.setdefault(",".join(f"{value:.{digits}g}" for value in values), []).append(name)
    rows = (f'{{"tensors": {json.dumps(n)}, "values": [{v}]}}\n' for v, n in sharing.items())
    text = f'{_START}"chunks": {matrix.chunks}}}\n' + "".join(rows)
    path = place_of(digest := digest_text(text))
    with writing(path.parent), drafted(path) as draft:
        draft.write_bytes(text.encode())
    return digest


def _adopt(given: Path) -> str:
    if not kept_matrix(digest := digest_file(given)):
        read_matrix(given)
        with writing(place_of(digest).parent), drafted(place_of(digest)) as draft:
            shutil.copyfile(given, draft)
    return digest


def _once(origin: object, make: Callable[[], str]) -> str:
    note = place_of(digest_of([_RECIPE, origin])).with_suffix(".txt")
    with suppress(OSError, ValueError):
        if kept_matrix(digest := note.read_text("utf-8")):
            return digest
    digest = make()
    with writing(note.parent):
        note.write_text(digest, "utf-8")
    return digest


def place_of(digest: str) -> Path:
    return cache_folder() / "imatrices" / f"{''.join(filter(str.isalnum, digest))[-32:]}.jsonl"
