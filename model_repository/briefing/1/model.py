from tritone.backends.optional import optional_model

TritonPythonModel = optional_model("tritone.families.bart.briefing:BriefingModel", checkpoint="bart_model")
