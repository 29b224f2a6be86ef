"""A worker that holds no model. Each step takes the time that the simulated engine's formula gives."""

import os
import time
from dataclasses import dataclass

import torch
from vllm.v1.core.sched.output import SchedulerOutput
from vllm.v1.core.single_type_kv_cache_manager import FullAttentionManager
from vllm.v1.kv_cache_interface import AttentionSpec, KVCacheConfig, KVCacheLayerConfig
from vllm.v1.outputs import ModelRunnerOutput
from vllm.v1.worker.worker_base import CompilationTimes, WorkerBase

from modelled_gpu.device import MEMORY_BYTES

# The shape of a model of 8B parameters, and the memory that its weights and activations take.
LAYERS, KV_HEADS, HEAD_SIZE = 32, 8, 128
MODEL_BYTES = 20 << 30
DEFAULT_MEMORY_SHARE = 0.92
# Any ordinary word. It never ends an answer, so each runs to its max_tokens.
TOKEN = 1000


@dataclass(frozen=True)
class Cost:
    """Seconds per step, prompt token computed, sequence decoded and token of context, and per step without CUDA graphs."""

    step: float = 20e-3
    prefill_token: float = 100e-6
    sequence: float = 250e-6
    kv_token: float = 150e-9
    eager: float = 25e-3


class ModelledWorker(WorkerBase):
    def init_device(self) -> None:
        self.cost = Cost(*(float(part) for part in os.environ.get("LAB_STEP_COST", "").split(",") if part))
        # For each request, how many tokens must be computed before the next one is sampled.
        self.known_tokens: dict[str, int] = {}
        self.last_step_ended = 0.0

    def load_model(self, *, load_dummy_weights: bool = False) -> None:
        """There are no weights."""

    def get_supported_tasks(self) -> tuple[str, ...]:
        return ("generate",)

    def get_kv_cache_layer_configs(self) -> dict[str, KVCacheLayerConfig]:
        spec = AttentionSpec(
            block_size=self.cache_config.block_size, num_kv_heads=KV_HEADS, head_size=HEAD_SIZE, dtype=torch.bfloat16
        )
        return {f"model.layers.{i}.self_attn.attn": FullAttentionManager.layer_config(spec) for i in range(LAYERS)}

    def get_supported_kv_cache_layouts(self) -> list[str]:
        return ["LBNHC"]

    def determine_available_memory(self) -> int:
        share = self.cache_config.gpu_memory_utilization or DEFAULT_MEMORY_SHARE
        return int(self.cache_config.kv_cache_memory_bytes or MEMORY_BYTES * share - MODEL_BYTES)

    def initialize_from_config(self, kv_cache_config: KVCacheConfig) -> None:
        """The scheduler keeps the books of the cache; no tensor is behind them."""

    def compile_or_warm_up_model(self) -> CompilationTimes:
        return CompilationTimes(0.0, 0.0)

    def reset_encoder_cache(self) -> None:
        """There is no encoder."""

    def execute_model(self, scheduler_output: SchedulerOutput) -> ModelRunnerOutput:
        for gone in scheduler_output.finished_req_ids | (scheduler_output.preempted_req_ids or set()):
            self.known_tokens.pop(gone, None)
        cached = scheduler_output.scheduled_cached_reqs
        computed = dict(zip(cached.req_ids, cached.num_computed_tokens, strict=True))
        for request in scheduler_output.scheduled_new_reqs:
            computed[request.req_id] = request.num_computed_tokens
            self.known_tokens[request.req_id] = len(request.prefill_token_ids)

        seconds = self.cost.step + (self.cost.eager if self.model_config.enforce_eager else 0)
        sampled = []
        for name, count in scheduler_output.num_scheduled_tokens.items():
            context = computed[name] + count
            seconds += self.cost.kv_token * context + (self.cost.sequence if count == 1 else self.cost.prefill_token * count)
            caught_up = context >= self.known_tokens[name]
            self.known_tokens[name] += caught_up
            sampled.append([TOKEN] if caught_up else [])
        if sampled:
            self.take(seconds)
        return ModelRunnerOutput(req_ids=list(scheduler_output.num_scheduled_tokens), sampled_token_ids=sampled)

    def take(self, seconds: float) -> None:
        """Ends the step that long after the last one, as asynchronous scheduling would: the scheduler's own time is hidden."""
        now = time.monotonic()
        began = self.last_step_ended if now - self.last_step_ended < self.cost.step / 2 else now
        self.last_step_ended = began + seconds
        time.sleep(max(0.0, self.last_step_ended - now))
