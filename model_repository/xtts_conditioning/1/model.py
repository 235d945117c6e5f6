from tritone.backends.optional import optional_model

TritonPythonModel = optional_model("tritone.families.xtts.stages.conditioning:ConditioningModel")
