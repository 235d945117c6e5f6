from tritone.backends.optional import OptionalModel


class TritonPythonModel(OptionalModel):
    MODEL = "tritone.backends.mimo.encoder:EncoderModel"
    CHECKPOINT = "mimo_tokenizer"
