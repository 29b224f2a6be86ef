#!/bin/sh
# Puts the tools that test/peers compares whyslow with in .lab, each in a virtual environment. What is there already is left alone.
set -eu
cd "$(dirname "$0")/../.."

# vllm bench serve and the tokenizer come with the lab.
hack/lab/install.sh

for pins in hack/lab/peers/*.txt; do
	name=$(basename "$pins" .txt)
	if ! cmp -s "$pins" ".lab/$name/installed"; then
		echo "Installing $name in .lab/$name."
		python3 -m venv ".lab/$name"
		".lab/$name/bin/pip" install --disable-pip-version-check --no-compile --requirement "$pins"
		cp "$pins" ".lab/$name/installed"
	fi
done
