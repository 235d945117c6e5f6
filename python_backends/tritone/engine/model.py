"""A family's decoder as a vLLM model."""

import torch
from torch import Tensor, nn
from vllm.config import ModelConfig, VllmConfig
from vllm.distributed import get_pp_group
from vllm.model_executor.model_loader.base_loader import BaseModelLoader
from vllm.model_executor.model_loader.weight_utils import default_weight_loader
from vllm.utils.import_utils import resolve_obj_by_qualname

from tritone.engine.layers import VllmLayers
from tritone.engine.types import DecoderSpec
from tritone.nn.decoder import Decoder


class PagedDecoder(nn.Module):
    """The method and argument names are those by which vLLM recognises a generating model."""

    supports_pp = True

    def __init__(self, *, vllm_config: VllmConfig, prefix: str = "") -> None:
        super().__init__()
        self.spec = DecoderSpec(**vllm_config.additional_config["decoder"])
        self.decoder: Decoder
        build = resolve_obj_by_qualname(self.spec.factory)
        self.decoder, self._weights = build(self.spec.checkpoint, VllmLayers(vllm_config))

    def embed_input_ids(
        self, input_ids: Tensor, positions: Tensor, origins: Tensor, prefix: Tensor | None
    ) -> Tensor:
        return self.decoder.embed(input_ids, positions, origins, prefix)

    def forward(
        self,
        input_ids: Tensor,
        positions: Tensor,
        origins: Tensor,
        prefix: Tensor | None,
        intermediate_tensors: None = None,
    ) -> Tensor:
        """Pipeline ranks exchange the hidden state here, so that every rank can sample the next token."""
        ranks = get_pp_group()
        hidden = self.embed_input_ids(input_ids, positions, origins, prefix)
        if not ranks.is_first_rank:
            hidden = ranks.recv(hidden.shape, hidden.dtype)
        hidden = self.decoder.transform(hidden)
        if not ranks.is_last_rank:
            ranks.send(hidden)
        return ranks.broadcast(hidden, ranks.world_size - 1)

    def make_empty_intermediate_tensors(self) -> None:
        """vLLM allows pipeline ranks only to a model with this name. Only its own runners call it."""
        raise NotImplementedError

    def compute_logits(self, latents: Tensor) -> Tensor:
        return self.decoder.logits(latents)

    @torch.no_grad()
    def load_weights(self) -> None:
        parameters = dict(self.decoder.named_parameters())
        for name, weight in self._weights.items():
            if (parameter := parameters.get(name)) is not None:  # else another pipeline rank has it
                getattr(parameter, "weight_loader", default_weight_loader)(parameter, weight)
        del self._weights


class CheckpointLoader(BaseModelLoader):
    """Has the family read its checkpoint as it is, so that no converted copy is ever written."""

    def download_model(self, model_config: ModelConfig) -> None:
        """The checkpoint is already on disk."""

    def load_weights(self, model: PagedDecoder, model_config: ModelConfig) -> None:
        model.load_weights()
