"""What LM Studio's own API says of a model, as its documentation for 0.4 describes it."""

from harness.backends.servers.transport import Transport, Wire
from harness.backends.thinking import TURN_ON
from harness.base.errors import BadInput


class _Level(Wire):
    name: str | None = None


class _Reasoning(Wire):
    allowed_options: list[str] = []


class _Capabilities(Wire):
    reasoning: _Reasoning | None = None


class _Config(Wire):
    context_length: int | None = None


class _Instance(Wire):
    id: str = ""
    config: _Config = _Config()


class StudioModel(Wire):
    key: str = ""  # empty: the server is not LM Studio
    quantization: _Level | None = None
    capabilities: _Capabilities | None = None
    loaded_instances: list[_Instance] = []

    @property
    def level(self) -> str | None:
        return self.quantization.name if self.quantization else None

    @property
    def context(self) -> int | None:
        """As it was loaded. `max_context_length` is only what the model could have."""
        lengths = (instance.config.context_length for instance in self.loaded_instances)
        return min(filter(None, lengths), default=None)

    def require_thinking(self, thinking: bool) -> None:
        reasoning = self.capabilities.reasoning if self.capabilities else None
        options = reasoning.allowed_options if reasoning else []
        if options and "off" not in options and not thinking:
            raise BadInput(f"LM Studio cannot turn off the thinking of '{self.key}'. {TURN_ON}")


class _Listing(Wire):
    models: list[StudioModel]


def find_model(transport: Transport, base: str, name: str) -> StudioModel:
    """`name` is a model's key, or the id of one loaded instance."""
    listing = transport.ask(f"{base.removesuffix('/v1')}/api/v1/models", _Listing)
    for model in listing.models if listing else ():
        named = [instance for instance in model.loaded_instances if instance.id == name]
        if named or model.key == name:
            return model.model_copy(update={"loaded_instances": named or model.loaded_instances})
    return StudioModel()
