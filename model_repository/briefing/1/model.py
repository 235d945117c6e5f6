from tritone.backends.briefing import BriefingModel


class TritonPythonModel(BriefingModel):
    pass
