"""A vLLM platform plugin that replaces the model's forward pass, and nothing else."""


def platform() -> str:
    """Names the platform's class. vLLM calls this before anything of its own may be imported."""
    return "modelled_gpu.device.ModelledPlatform"
