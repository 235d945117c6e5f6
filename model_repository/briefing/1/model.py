from tritone.backends.optional import OptionalModel


class TritonPythonModel(OptionalModel):
    MODEL = "tritone.families.bart.briefing:BriefingModel"
    CHECKPOINT = "bart_model"
