from tritone.backends.optional import OptionalModel


class TritonPythonModel(OptionalModel):
    MODEL = "tritone.families.mimo.stages.vocoder:VocoderModel"
    CHECKPOINT = "mimo_tokenizer"
