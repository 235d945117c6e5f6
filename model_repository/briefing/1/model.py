from tritone.backends.optional import OptionalModel


class TritonPythonModel(OptionalModel):
    MODEL = "tritone.backends.briefing:BriefingModel"
    CHECKPOINT = "bart_model"
