"""The types that a plugin needs: of a backend or a cluster, and of an exporter or an importer."""

from harness.base.generation import (
    Backend,
    Generation,
    Identity,
    Message,
    Preflight,
    PromptSize,
    Request,
    RuntimeOptions,
    Scored,
)
from harness.exchange.transcripts import ForeignFile, Log, Transcript
from harness.suite.manifest import Manifest
from harness.weights import ModelSpec

__all__ = [
    "Backend", "ForeignFile", "Generation", "Identity", "Log", "Manifest", "Message", "ModelSpec",
    "Preflight", "PromptSize", "Request", "RuntimeOptions", "Scored", "Transcript",
]  # fmt: skip
