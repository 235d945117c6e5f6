from tritone.backends.optional import optional_model

TritonPythonModel = optional_model(
    "tritone.families.qwen3.stages.talker:TalkerModel", checkpoint="qwen3_model"
)
