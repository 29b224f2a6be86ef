"""The device that vLLM believes it runs on."""

from typing import TYPE_CHECKING

import torch
from vllm.platforms.interface import Platform, PlatformEnum

if TYPE_CHECKING:  # vllm.config imports the platform.
    from vllm.config import VllmConfig

MEMORY_BYTES = 48 << 30


class ModelledPlatform(Platform):
    _enum = PlatformEnum.OOT
    device_name = "modelled"
    device_type = "cpu"
    dist_backend = "gloo"

    @classmethod
    def get_device_name(cls, device_id: int = 0) -> str:
        return "modelled GPU"

    @classmethod
    def get_device_total_memory(cls, device_id: int = 0) -> int:
        return MEMORY_BYTES

    @classmethod
    def is_pin_memory_available(cls) -> bool:
        return False

    @classmethod
    def check_if_supports_dtype(cls, dtype: torch.dtype) -> None:
        """Nothing is computed, so every type will do."""

    @classmethod
    def manual_seed_all(cls, seed: int) -> None:
        """Nothing is sampled."""

    @classmethod
    def check_and_update_config(cls, vllm_config: "VllmConfig") -> None:
        vllm_config.parallel_config.worker_cls = "modelled_gpu.worker.ModelledWorker"
        # The worker sleeps in the scheduler's thread, so there is no device for scheduling to overlap with.
        vllm_config.scheduler_config.async_scheduling = False
