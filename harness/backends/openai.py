"""Any server with OpenAI's chat API. It can confirm little, and the run records what."""

import os
import secrets
from typing import Any
from urllib.parse import quote

from pydantic import Field

from harness.backends import server
from harness.backends.address import parse_address
from harness.backends.llama_server import LlamaServerBackend, Properties
from harness.backends.server import ServerBackend, probe_request, too_long
from harness.backends.transport import Rejected, Reply, Transport
from harness.documents import brief, suggest
from harness.errors import BadInput, InfrastructureError
from harness.generation import Finish, Generation, Identity, Preflight, Request, RuntimeOptions

# Not in OpenAI's API, but local servers turn these samplers on unless told otherwise.
_EXTENSIONS = {"top_k": -1, "min_p": 0, "repeat_penalty": 1, "repetition_penalty": 1}
_ENDINGS: dict[str | None, Finish] = {"stop": "stop", "length": "length"}


class _Served(Reply):
    id: str
    max_model_len: int | None = None  # vLLM


class _Listing(Reply):
    data: list[_Served]


class _Version(Reply):
    version: str


class _Message(Reply):
    content: str | None = None
    refusal: str | None = None
    reasoning_content: str | None = None
    reasoning: str | None = None


class _Choice(Reply):
    message: _Message
    finish_reason: str | None = None


class _Usage(Reply):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class _Completion(Reply):
    choices: list[_Choice] = Field(min_length=1)
    usage: _Usage | None = None
    model: str | None = None


def open_server(name: str, options: RuntimeOptions) -> "LlamaServerBackend | OpenAIBackend":
    """Open `openai:NAME`: on llama-server's own endpoints if that is what answers at the host."""
    if not name or not options.host:
        raise BadInput(
            "A server's model needs a name and an address, as in: "
            "-m openai:NAME --host http://127.0.0.1:8080"
        )
    key = os.environ.get("OPENAI_API_KEY", "").strip()
    if not (key.isascii() and key.isprintable()):
        raise BadInput("OPENAI_API_KEY holds characters that no key has. Set it again.")
    url = parse_address(options.host)
    root = url.path.removesuffix("/v1")
    transport = Transport(url, "The server", options.timeout, key)
    try:
        properties = transport.ask(f"{root}/props?model={quote(name, safe='')}", Properties)
        if properties:
            return LlamaServerBackend(name, properties, transport, options)
        return OpenAIBackend(name, transport, options)
    except BaseException:
        transport.close()
        raise


class OpenAIBackend(ServerBackend):
    def __init__(self, name: str, transport: Transport, options: RuntimeOptions) -> None:
        super().__init__(transport, options)
        self._name, self._base = name, transport.url.path or "/v1"
        self._extended = True
        self._answered_as: str | None = None
        listing = transport.ask(f"{self._base}/models", _Listing)
        served = {entry.id: entry for entry in listing.data} if listing else {}
        entry = served.get(name) or served.get(f"{name}:latest")
        if served and not entry:  # some servers would answer with whichever model is loaded
            hint = suggest(name, list(served)[:20])
            raise BadInput(f"The server has no model '{name}' ({hint}).")
        self._ollama = transport.ask(f"{self._base.removesuffix('/v1')}/api/version", _Version)
        self.context_limit = entry.max_model_len if entry else None
        self.identity = Identity(model=f"openai:{name}", runtime="openai")

    def measure(self, request: Request) -> None:
        return None

    def confirm(self) -> None:
        """There is nothing to ask. The model's name is compared in every reply."""

    def _inspect(self, sample: Request) -> Preflight:
        if self.context_limit is not None and self.context_limit < sample.context:
            raise BadInput(
                f"The suite asks for a context of {sample.context}, and the server gives "
                f"{self.context_limit}. Start it with more, or --set context={self.context_limit}."
            )
        warnings = []
        plain = probe_request(sample, answer_schema=None, max_tokens=4)
        try:
            reply = self._complete(plain, [])
        except Rejected as error:
            if error.status not in (400, 422):
                raise
            self._extended = False
            reply = self._complete(plain, [])
            warnings.append(
                "The server takes no top-k, min-p, repeat-penalty or thinking setting, "
                "so its own defaults apply."
            )
        if self._ollama:
            warnings.append(
                "This server is Ollama, whose OpenAI API cuts long prompts without saying so. "
                f"Use -m ollama:{self._name}."
            )
        unconfirmed = ["weights", "context", "seed", "sampling", "prompt"]
        if self.context_limit:
            unconfirmed.remove("context")
        if sample.thinking and not reply.thinking:
            unconfirmed.append("thinking")
        return Preflight(
            applied=server.applied_settings(sample, context=self.context_limit or sample.context),
            execution={"api": "chat"},
            unconfirmed=unconfirmed,
            warnings=warnings,
        )

    def _probe(self, sample: Request) -> bool:
        if not super()._probe(sample):
            return False
        if sample.answer_schema is None:
            return True
        # A valid reply may have been luck. No model writes this one unless it is made to.
        word = secrets.token_hex(2)
        only = {"type": "object", "properties": {"a": {"enum": [word]}}, "required": ["a"]}
        return word in self._complete(probe_request(sample, answer_schema=only), []).text

    def _complete(self, request: Request, retries: list[str]) -> Generation:
        reply = self._post(self._body(request), retries)
        choice, usage = reply.choices[0], reply.usage or _Usage()
        self._answered_as = self._answered_as or reply.model
        if reply.model and reply.model != self._answered_as:
            raise InfrastructureError(
                f"The server changed from the model {brief(self._answered_as)} to "
                f"{brief(reply.model)} during the run. Load the first again to resume."
            )
        if choice.finish_reason in ("abort", "error"):
            raise InfrastructureError("The server gave up on a request. See its log.")
        if (usage.prompt_tokens or 0) + request.max_tokens > request.context:
            raise too_long(usage.prompt_tokens or 0, request, request.context)
        unexplained: Finish = "repetition" if self._ollama else "unknown"
        return Generation(
            text=choice.message.content or choice.message.refusal or "",
            finish=_ENDINGS.get(choice.finish_reason, unexplained),
            thinking=choice.message.reasoning_content or choice.message.reasoning or None,
            prompt_tokens=usage.prompt_tokens or None,
            output_tokens=usage.completion_tokens or None,
        )

    def _body(self, request: Request) -> dict[str, Any]:
        body: dict[str, Any] = {
            "model": self._name,
            "messages": server.chat_messages(request),
            "temperature": request.temperature,
            "seed": request.seed,
            "max_tokens": request.max_tokens,
            "top_p": 1,
            "presence_penalty": 0,
            "frequency_penalty": 0,
        }
        if self._extended:
            body |= {**_EXTENSIONS, "chat_template_kwargs": {"enable_thinking": request.thinking}}
        if (schema := server.sent_schema(request)) is not None:
            envelope = {"name": "answer", "schema": schema}
            body["response_format"] = {"type": "json_schema", "json_schema": envelope}
        return body

    def _post(self, body: dict[str, Any], retries: list[str]) -> _Completion:
        try:
            path = f"{self._base}/chat/completions"
            return self._transport.call(path, _Completion, body, retries)
        except Rejected as error:
            if error.status in (401, 403):  # its own words may quote part of the key
                raise BadInput(
                    f"The server refuses the request (HTTP {error.status}). "
                    "Put a key that it accepts in the OPENAI_API_KEY environment variable."
                ) from None
            if error.status == 404:
                raise BadInput(f"{error} Check the model's name and --host.") from None
            raise
