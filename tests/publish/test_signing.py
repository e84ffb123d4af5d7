"""Signatures, with keys from openssl and ssh-keygen as the manual makes them."""

import base64
import hashlib
import json
import shutil
import subprocess
from pathlib import Path

import pytest

from harness.publish import signing
from tests.publish.material import edit, rewrite_checksums, run_script
from tests.support.commands import invoke, read_json, write_suite


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    folder = tmp_path_factory.mktemp("keys")
    for command in (
        "openssl genpkey -algorithm ed25519 -out key.pem",
        "openssl pkey -in key.pem -pubout -out key.pub",
        "openssl pkey -in key.pem -aes256 -passout pass:secret -out locked.pem",
        "openssl genpkey -algorithm ed448 -out ed448.pem",
    ):
        subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", folder / "ssh"], check=True)
    return folder


@pytest.fixture(scope="module")
def original(published, keys):
    invoke("publish", published / "runs", "-o", keys / "site", "--sign", keys / "key.pem")
    return keys / "site"


@pytest.fixture
def signed(original, tmp_path):
    return shutil.copytree(original, tmp_path / "signed")


def change_envelope(bundle, change):
    path = bundle / "signature.dsse"
    path.write_text(json.dumps(change(read_json(path))))


def with_other_payload(envelope):
    payload = base64.b64decode(envelope["payload"]).replace(b"README", b"readme")
    return envelope | {"payload": base64.b64encode(payload).decode()}


@pytest.mark.slow
def test_a_signed_bundle_verifies_and_says_whether_the_signature_was_checked(harness, signed, keys):
    assert "signed by this key" in harness("verify", signed, "--key", keys / "key.pub").stdout
    assert "signature was not checked" in harness("verify", signed).stdout
    assert run_script(signed).returncode == 0


@pytest.mark.slow
def test_the_envelope_is_standard_and_names_every_file(signed, keys, tmp_path):
    envelope = read_json(signed / "signature.dsse")
    payload, kind = base64.b64decode(envelope["payload"]), envelope["payloadType"].encode()
    (tmp_path / "pae").write_bytes(b"DSSEv1 %d %b %d %b" % (len(kind), kind, len(payload), payload))
    (tmp_path / "sig").write_bytes(base64.b64decode(envelope["signatures"][0]["sig"]))
    check = "openssl pkeyutl -verify -pubin -rawin -in pae -sigfile sig -inkey"
    subprocess.run(
        [*check.split(), keys / "key.pub"], cwd=tmp_path, check=True, capture_output=True
    )
    statement = json.loads(payload)
    assert kind == b"application/vnd.in-toto+json"
    assert statement["_type"] == "https://in-toto.io/Statement/v1"
    assert {subject["name"]: subject["digest"]["sha256"] for subject in statement["subject"]} == {
        path.relative_to(signed).as_posix(): hashlib.sha256(path.read_bytes()).hexdigest()
        for path in signed.rglob("*")
        if path.is_file() and path.name != "signature.dsse"
    }


def test_a_wrong_key_fails(harness, signed, keys):
    found = harness("verify", signed, "--key", keys / "ssh.pub", status=1).stdout
    assert "no valid signature by this key" in found


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (lambda b: (b / "signature.dsse").unlink(), "the bundle is not signed"),
        (lambda b: change_envelope(b, lambda e: e | {"signatures": []}), "no valid signature"),
        (lambda b: change_envelope(b, with_other_payload), "no valid signature"),
        (lambda b: change_envelope(b, lambda e: e | {"payloadType": "x"}), "no valid signature"),
        (lambda b: change_envelope(b, lambda e: e | {"payload": "!"}), "not a DSSE envelope"),
        (lambda b: change_envelope(b, lambda e: [e]), "not a DSSE envelope"),
        (lambda b: edit(b / "README.md", "offline", "online"), "README.md: it was changed after"),
        (lambda b: edit(b / "verify.py", "1 if findings", "0 if findings"), "verify.py: it was ch"),
        (lambda b: (b / "more.html").write_text("x"), "more.html: it was added after"),
        (lambda b: (b / "runs" / ".hidden").write_text("x"), ".hidden: it was added after"),
        (lambda b: (b / ".nojekyll").unlink(), ".nojekyll: it was removed after"),
    ],
)
def test_any_change_after_signing_fails(harness, signed, keys, change, named):
    change(signed)
    rewrite_checksums(signed)
    assert named in harness("verify", signed, "--key", keys / "key.pub", status=1).stdout


def test_the_keyid_is_only_a_hint_and_git_may_hold_the_bundle(harness, signed, keys):
    change_envelope(signed, lambda e: e | {"signatures": [{"sig": e["signatures"][0]["sig"]}]})
    subprocess.run(["git", "init", "-q", signed], check=True)
    harness("verify", signed, "--key", keys / "key.pub")


def test_with_a_key_whatever_is_unsigned_fails(harness, signed, runs, bundle, keys):
    manifest = harness("freeze", write_suite("suite")).stdout.split()[-1]
    for path in (bundle, runs, manifest, signed / "runs", signed.parent):
        assert "not signed" in harness("verify", path, "--key", keys / "key.pub", status=1).stdout


@pytest.mark.parametrize(("private", "public"), [("key.pem", "key.pub"), ("ssh", "ssh.pub")])
def test_a_manifest_is_signed_before_any_run(harness, keys, private, public):
    suite, key = write_suite("suite"), ("--key", keys / public)
    harness("freeze", suite, "--sign", keys / private)
    manifest = Path("manifests/sums.json")
    manifest.write_bytes(manifest.read_bytes().replace(b"\n", b"\r\n"))
    assert "signed by this key" in harness("verify", "manifests", *key).stdout
    assert "signature was not checked" in harness("verify", "manifests").stdout
    harness("freeze", suite, "--set", "seed=1", "-o", manifest)
    assert "changed after signing" in harness("verify", manifest, *key, status=1).stdout


def test_a_manifests_envelope_does_not_vouch_for_a_bundle(harness, signed, keys):
    harness("freeze", write_suite("suite"), "-o", "m.json", "--sign", keys / "key.pem")
    shutil.copy("m.json.dsse", signed / "signature.dsse")
    assert "something else" in harness("verify", signed, "--key", keys / "key.pub", status=1).stdout


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("key.pub", "not an Ed25519 private key"),
        ("ed448.pem", "not an Ed25519 private key"),
        ("locked.pem", "is encrypted"),
        ("absent.pem", "is missing"),
    ],
)
def test_an_unusable_key_writes_nothing(harness, published, keys, name, message):
    for command in (("publish", published / "runs"), ("freeze", published / "suite")):
        assert message in harness(*command, "-o", "out", "--sign", keys / name, status=2).stderr
    assert not list(Path().iterdir())


def test_a_private_key_is_not_taken_for_a_public_one(harness, signed, keys):
    message = harness("verify", signed, "--key", keys / "key.pem", status=2).stderr
    assert "not an Ed25519 public key" in message


def test_an_encrypted_key_is_opened_with_its_passphrase(keys, monkeypatch):
    typed = iter(["secret", "wrong"])
    monkeypatch.setattr("sys.stdin.isatty", lambda: True)
    monkeypatch.setattr(signing, "getpass", lambda prompt: next(typed))
    signer = signing.read_private_key(keys / "locked.pem")
    assert signer.public_key == signing.read_public_key(keys / "key.pub")
    with pytest.raises(signing.BadInput, match="does not open"):
        signing.read_private_key(keys / "locked.pem")
