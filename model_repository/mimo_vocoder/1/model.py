from tritone.backends.optional import optional_model

TritonPythonModel = optional_model(
    "tritone.families.mimo.stages.vocoder:VocoderModel", checkpoint="mimo_tokenizer"
)
