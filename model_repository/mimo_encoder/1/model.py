from tritone.backends.optional import OptionalModel


class TritonPythonModel(OptionalModel):
    MODEL = "tritone.families.mimo.stages.encoder:EncoderModel"
    CHECKPOINT = "mimo_tokenizer"
