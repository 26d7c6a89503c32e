"""The plain ensemble behind MLServer."""

from mlserver import MLModel
from mlserver.codecs import NumpyCodec
from mlserver.types import InferenceRequest, InferenceResponse
from plain import Plain


class Served(MLModel):
    async def load(self) -> bool:
        self.model = Plain()
        return True

    # Undecorated, or MLServer would not batch it.
    async def predict(self, payload: InferenceRequest) -> InferenceResponse:
        answers = self.model.predict(NumpyCodec.decode_input(payload.inputs[0]))
        outputs = [NumpyCodec.encode_output("calls", answers)]
        return InferenceResponse(model_name=self.name, outputs=outputs)
