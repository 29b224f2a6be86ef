"""Runs vllm-doctor's command once for each line of input, a JSON list of its arguments.

Its imports take far longer than a diagnosis, and the comparison needs hundreds of those.
"""

import json
import sys
from importlib.metadata import entry_points


def main() -> None:
    (script,) = entry_points(group="console_scripts", name="vllm-doctor")
    command = script.load()
    for line in sys.stdin:
        if status := command(json.loads(line), standalone_mode=False):
            sys.exit(status)
        sys.stdout.flush()


if __name__ == "__main__":
    main()
