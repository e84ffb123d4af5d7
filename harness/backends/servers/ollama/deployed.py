"""An Ollama model as an application gets it: whatever its Modelfile sets wins over the suite."""

from typing import Any

from harness.backends.servers.ollama.backend import OllamaBackend
from harness.base.generation import Generation, Preflight, PromptSize, Request, RuntimeOptions
from harness.core.strict_json import brief
from harness.weights import ModelSpec

_SETTINGS = {"num_predict": "max_tokens", "num_ctx": "context"}  # the others have one name


class DeployedBackend(OllamaBackend):
    def __init__(self, spec: ModelSpec, options: RuntimeOptions) -> None:
        super().__init__(spec, options)
        self.identity = self.identity.but(model=f"ollama-deployed:{spec.name}")
        self._own, self._probing = self._model.parameters, False
        if (context := self._number("num_ctx")) > 0:
            self.context_limit = min(context, self.context_limit or context)

    def measure(self, request: Request) -> PromptSize:
        return super().measure(self._as_deployed(request))

    def prepare(self, samples: list[Request]) -> Preflight:
        # A parameter that ruins answers must show in the score, and not as the server's fault.
        self._probing = True
        try:
            found = super().prepare(list(map(self._as_deployed, samples)))
        finally:
            self._probing = False
        replaced = {_SETTINGS.get(name, name) for name in self._own} | {"stop"}
        said = [
            f"{name} {brief(' '.join(values), 80)}" for name, values in sorted(self._own.items())
        ]
        if self._model.has_messages:
            said.insert(0, "MESSAGE lines")
        if self._model.has_system:
            said.insert(0, "SYSTEM text, in place of the suite's system message")
        note = f"It ran as deployed, with its Modelfile's {'; '.join(said or ['template'])}."
        return found.but(
            applied={key: value for key, value in found.applied.items() if key not in replaced}
            | {"modelfile": self._own},
            warnings=[note, *self._model.warnings, *self._of_concurrency()],
        )

    def _admit(self) -> None:
        """MESSAGE lines are a part of what is tested."""

    def _reads_calls(self, request: Request, prompt: str) -> bool:
        """So is Ollama's reading of calls."""
        return False

    def _complete(self, request: Request) -> Generation:
        request = self._as_deployed(request)
        if not self._probing and (cap := self._number("num_predict")) > 0:
            request = request.but(max_tokens=min(cap, request.max_tokens))
        return super()._complete(request)

    def _as_deployed(self, request: Request) -> Request:
        """Ollama uses SYSTEM only if it is sent no system message."""
        if self._model.has_system and request.messages[0].role == "system":
            return request.but(messages=request.messages[1:])
        return request

    def _decoding(self, request: Request) -> dict[str, Any]:
        if self._probing:
            return super()._decoding(request)
        asked = {"temperature": request.temperature, "seed": request.seed, **request.filters}
        return {name: value for name, value in asked.items() if name not in self._own} | {
            "num_predict": request.max_tokens,
            "stop": [*self._own.get("stop", ()), *(request.stop or ())],
        }

    def _context(self, request: Request) -> int:
        if self.context_limit and self._number("num_ctx") > 0:
            return self.context_limit
        return super()._context(request)

    def _number(self, name: str) -> int:
        return int(float(self._own.get(name, ["0"])[0]))  # Go writes a large one as 1e+06
