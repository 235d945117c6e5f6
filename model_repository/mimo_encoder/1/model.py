from tritone.backends.optional import optional_model

TritonPythonModel = optional_model(
    "tritone.families.mimo.stages.encoder:EncoderModel", checkpoint="mimo_tokenizer"
)
