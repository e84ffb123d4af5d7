"""What servers say of themselves and their models, beside OpenAI's chat API."""

from typing import Annotated

from harness.backends.servers.transport import Transport, Wire, at


class Version(Wire):
    """/api/version, which only Ollama has."""

    version: str


class Served(Wire):
    id: str
    max_model_len: int | None = None  # vLLM
    tensor_bytes: Annotated[int, at("meta", "size")] = 0  # llama-server


class _ServedModels(Wire):
    data: list[Served]


def served_models(transport: Transport, base: str) -> list[Served]:
    listing = transport.ask(f"{base}/models", _ServedModels)
    return listing.data if listing else []


class _Instance(Wire):
    id: str = ""
    context: Annotated[int | None, at("config", "context_length")] = None


class StudioModel(Wire):
    """In LM Studio's own API, as its documentation for 0.4 describes it."""

    key: str = ""  # empty: the server is not LM Studio
    level: Annotated[str | None, at("quantization", "name")] = None
    reasoning: Annotated[list[str], at("capabilities", "reasoning", "allowed_options")] = []
    loaded_instances: list[_Instance] = []

    @property
    def context(self) -> int | None:
        """As it was loaded. `max_context_length` is only what the model could have."""
        return min((each.context for each in self.loaded_instances if each.context), default=None)


class _StudioModels(Wire):
    models: list[StudioModel]


def studio_model(transport: Transport, name: str) -> StudioModel:
    """`name` is a model's key, or the id of one loaded instance."""
    listing = transport.ask("/api/v1/models", _StudioModels)
    for model in listing.models if listing else ():
        named = [instance for instance in model.loaded_instances if instance.id == name]
        if named or model.key == name:
            return model.model_copy(update={"loaded_instances": named or model.loaded_instances})
    return StudioModel()
