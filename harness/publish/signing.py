"""Ed25519 signatures: an in-toto statement about files, in a DSSE envelope.

Invariants:
- Trust comes from the key that the reader supplies. The envelope's `keyid` is never consulted.
- The statement is parsed from the very bytes that were verified, and only after that.
- A bundle's statement names every file in it, hidden ones too, but for the envelope and `.git`.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from getpass import getpass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from pydantic import Field

from harness.base.documents import Model, parse_json, read_json, write_json
from harness.base.errors import BadInput, Finding, import_extra
from harness.base.files import encoding_of, read_text
from harness.base.limits import DOCUMENT_BYTES
from harness.core.digest import digest_file, digest_text
from harness.core.strict_json import dumps
from harness.suite.manifest import read_manifest
from harness.verify.result import Verification

if TYPE_CHECKING:
    from securesystemslib.signer import Key, Signer

FILE = "signature.dsse"

Signable = Literal["bundle", "manifest"]

_PAYLOAD_TYPE = "application/vnd.in-toto+json"
_STATEMENT_TYPE = "https://in-toto.io/Statement/v1"


class _Subject(Model):
    name: str
    digest: dict[str, str]


class _Statement(Model):
    type: str = Field(alias="_type")
    subject: list[_Subject]
    predicateType: str
    predicate: dict[str, Any]


def read_private_key(path: Path) -> "Signer":
    """From PEM or OpenSSH. At a terminal, an encrypted key's passphrase is asked for."""
    signer = import_extra("securesystemslib.signer", "sign")
    return signer.CryptoSigner(_read_key(path, "private"))  # type: ignore[no-any-return]


def read_public_key(path: Path) -> "Key":
    signer = import_extra("securesystemslib.signer", "sign")
    return signer.SSlibKey.from_crypto(_read_key(path, "public"))  # type: ignore[no-any-return]


def envelope_path(path: Path, kind: Signable) -> Path:
    return path / FILE if kind == "bundle" else path.with_name(f"{path.name}.dsse")


def sign(path: Path, kind: Signable, signer: "Signer", manifests: list[str] | None = None) -> Path:
    """Write the envelope of a bundle of runs of `manifests`, or of one manifest file."""
    from securesystemslib.dsse import Envelope

    statement = {
        "_type": _STATEMENT_TYPE,
        "subject": [
            {"name": name, "digest": {"sha256": digest.removeprefix("sha256:")}}
            for name, digest in sorted(_subjects(path, kind).items())
        ],
        "predicateType": _predicate_type(kind),
        "predicate": {"manifests": manifests or [read_manifest(path).digest]},
    }
    envelope = Envelope(dumps(statement).encode(), _PAYLOAD_TYPE, {})
    envelope.sign(signer)
    write_json(envelope_path(path, kind), envelope.to_dict())
    return envelope_path(path, kind)


def check_signatures(results: list[Verification], key: "Key | None") -> None:
    """With a key, whatever it did not sign fails. Without one, say which were not checked."""
    bundles = {result.path for result in results if result.kind == "bundle"}
    for result in results:
        if result.kind == "bundle" or result.kind == "manifest":
            envelope = envelope_path(result.path, result.kind)
            if key is not None:
                with result.reading(envelope.name):
                    result.findings += _findings(result.path, result.kind, key)
                if not result.findings:
                    result.notes.append("It is signed by this key.")
            elif envelope.exists():
                result.notes.append("Its signature was not checked. Give `key=` the public key.")
        elif key is not None and bundles.isdisjoint(result.path.parents):
            problem = "it is not signed: only a whole bundle or a manifest can be"
            result.findings.append(Finding(f"the {result.kind}", problem))


def _findings(path: Path, kind: Signable, key: "Key") -> Iterator[Finding]:
    """Names every file that was added, removed or changed since `key` signed."""
    envelope = envelope_path(path, kind)
    if not envelope.exists():
        yield Finding(envelope.name, f"it is missing, so the {kind} is not signed")
        return
    payload = _verified_payload(envelope, key)
    if payload is None:
        yield Finding(envelope.name, "it holds no valid signature by this key")
        return
    where = "The signed statement"
    statement = _Statement.parse(parse_json(payload.decode(errors="replace"), where), where)
    if (statement.type, statement.predicateType) != (_STATEMENT_TYPE, _predicate_type(kind)):
        types = _predicate_type(kind), statement.predicateType
        yield Finding(envelope.name, "it is a statement about something else", *types)
        return
    signed = {
        # A manifest may be renamed, together with its envelope.
        subject.name if kind == "bundle" else path.name: f"sha256:{subject.digest.get('sha256')}"
        for subject in statement.subject
    }
    present = _subjects(path, kind)
    for name in sorted(signed | present):
        if name not in present:
            yield Finding(name, "it was removed after signing")
        elif name not in signed:
            yield Finding(name, "it was added after signing")
        elif signed[name] != present[name]:
            yield Finding(name, "it was changed after signing", signed[name], present[name])


def _predicate_type(kind: Signable) -> str:
    return f"urn:harness:{kind}:v1"


def _subjects(path: Path, kind: Signable) -> dict[str, str]:
    if kind == "manifest":
        # As written, with LF: git may convert the line ends of a manifest, unlike a bundle's.
        return {path.name: digest_text(read_text(path, DOCUMENT_BYTES))}
    digests = {}
    for parent, folders, files in os.walk(path):
        if Path(parent) == path:
            folders[:] = [name for name in folders if name != ".git"]
            files = [name for name in files if name not in (".git", FILE)]
        for entry in (Path(parent, name) for name in (*folders, *files)):
            if entry.is_symlink() or not entry.is_dir():
                plain = entry.is_file() and not entry.is_symlink()
                name = entry.relative_to(path).as_posix()
                digests[name] = digest_file(entry) if plain else "a link or a special file"
    return digests


def _verified_payload(path: Path, key: "Key") -> bytes | None:
    from securesystemslib.dsse import Envelope
    from securesystemslib.exceptions import UnverifiedSignatureError

    data = read_json(path)
    try:
        # securesystemslib 1.6 skips a signature whose keyid is not the key's, which DSSE forbids.
        envelopes = [
            Envelope.from_dict(data | {"signatures": [signature | {"keyid": key.keyid}]})
            for signature in data["signatures"]
        ]
    except (AttributeError, KeyError, TypeError, ValueError):
        raise BadInput(f"{path} is not a DSSE envelope.") from None
    for envelope in envelopes:
        if envelope.payload_type == _PAYLOAD_TYPE:
            with suppress(UnverifiedSignatureError):
                key.verify_signature(envelope.signatures[key.keyid], envelope.pae())
                return envelope.payload
    return None


def _read_key(path: Path, half: Literal["private", "public"]) -> Any:
    formats = import_extra("cryptography.hazmat.primitives.serialization", "sign")
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives.asymmetric import ed25519

    data, key = read_text(path, encoding=encoding_of(path)).strip().encode(), None
    with suppress(ValueError, UnsupportedAlgorithm):
        if half == "public":
            ssh = data.startswith(b"ssh-")
            key = (formats.load_ssh_public_key if ssh else formats.load_pem_public_key)(data)
        else:
            ssh = b"OPENSSH" in data
            load = formats.load_ssh_private_key if ssh else formats.load_pem_private_key
            key = _unlock(path, data, load)
    if not isinstance(key, ed25519.Ed25519PrivateKey | ed25519.Ed25519PublicKey):
        raise BadInput(
            f"{path} is not an Ed25519 {half} key in PEM or OpenSSH form. "
            "`openssl genpkey -algorithm ed25519 -out key.pem` makes a private key, and "
            "`openssl pkey -in key.pem -pubout -out key.pub` its public half."
        )
    return key


def _unlock(path: Path, data: bytes, load: Any) -> Any:
    from cryptography.exceptions import UnsupportedAlgorithm

    with suppress(TypeError):  # how cryptography says that the key is encrypted
        return load(data, None)
    if not sys.stdin.isatty():
        raise BadInput(f"{path} is encrypted. Sign at a terminal, to be asked its passphrase.")
    try:
        return load(data, getpass(f"Passphrase for {path}: ").encode())
    except (EOFError, TypeError, ValueError):
        raise BadInput(f"That passphrase does not open {path}.") from None
    except UnsupportedAlgorithm:
        raise BadInput(f"Opening {path} needs bcrypt. Run: pip install bcrypt") from None
