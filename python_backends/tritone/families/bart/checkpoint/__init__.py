"""A Hugging Face BART checkpoint: its folder, sizes and generation settings."""

from tritone.checkpoints import hub
from tritone.core.tensors import Tensors
from tritone.engine.types import Search
from tritone.families.bart.checkpoint import settings
from tritone.families.bart.checkpoint.config import read_config


class Checkpoint:
    def __init__(self, ref: str) -> None:
        self.folder = hub.fetch_transformers(ref)
        self.ref = str(self.folder)
        raw = hub.read_json(self.folder / "config.json")
        self.config = read_config(raw, self.folder / "config.json")
        if (path := self.folder / "generation_config.json").exists():
            generation = hub.read_json(path)
        else:  # an older checkpoint has these in config.json, or relies on BART's defaults
            generation = {"decoder_start_token_id": 2, "forced_eos_token_id": 2} | raw
            if raw.get("force_bos_token_to_be_generated"):
                generation.setdefault("forced_bos_token_id", raw.get("bos_token_id", 0))
        self.search = settings.of_checkpoint(generation, self.config)
        self.not_followed = settings.not_followed(generation)

    def search_for(self, inputs: Tensors) -> Search:
        """The checkpoint's generation settings, with a request's overrides."""
        return settings.override(self.search, inputs, self.config)
