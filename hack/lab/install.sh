#!/bin/sh
# Puts the released vLLM, the plugin and a model's configuration and tokenizer in .lab. What is there already is left alone.
set -eu
cd "$(dirname "$0")/../.."
model=.lab/models/demo/chat-8b
pinned=$(sed -n 's/.*"vllm==\([^"]*\)".*/\1/p' hack/lab/plugin/pyproject.toml)

present() { [ -d "$1" ]; }
if ! present .lab/venv/lib/python*/site-packages/vllm-"$pinned".dist-info || ! present .lab/venv/lib/python*/site-packages/modelled_gpu-0.dist-info; then
	echo "Installing vLLM $pinned in .lab/venv, which takes about 9 GB."
	python3 -m venv .lab/venv
	.lab/venv/bin/pip install --disable-pip-version-check --editable hack/lab/plugin
fi

files="config.json generation_config.json special_tokens_map.json tokenizer.json tokenizer_config.json"
for file in $files; do
	[ -f "$model/$file" ] || HF_HUB_DISABLE_TELEMETRY=1 HF_HUB_DISABLE_UPDATE_CHECK=1 .lab/venv/bin/hf download HuggingFaceTB/SmolLM2-135M-Instruct "$file" \
		--revision 12fd25f77366fa6b3b4b768ec3050bf629380bac --local-dir "$model"
done

mkdir -p .lab/cache
cmp -s hack/lab/vllm .lab/vllm || cp hack/lab/vllm .lab/vllm
