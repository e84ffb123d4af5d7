from harness.api import BadInput
from harness.api.extending import Generation, Identity, Preflight


class Parrot:
    context_limit = None

    def __init__(self, model, options):
        self.identity = Identity(model=str(model), runtime="parrot")

    def measure(self, request):  # the size of its prompt, if the runtime can tell
        return None

    def prepare(self, samples):  # a setting is applied or refused, never ignored
        if any(request.method != "generate" or request.answer_schema for request in samples):
            raise BadInput("A parrot only writes free text.")
        return Preflight(unconfirmed=["weights", *samples[0].decoding()])

    def generate(self, requests):  # in any order; raise InfrastructureError if the runtime fails
        for position, request in enumerate(requests):
            yield position, Generation(text=request.messages[-1].content, finish="stop")

    def confirm(self):  # after the last case: are the weights still the same?
        pass

    def close(self):
        pass
