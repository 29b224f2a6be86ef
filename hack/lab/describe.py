"""Tells what the installed vLLM's own parser knows, and what it makes of the command lines on standard input."""

import argparse
import contextlib
import dataclasses
import enum
import io
import json
import math
import sys
import tempfile
from pathlib import Path
from typing import Any

import vllm
from vllm import envs
from vllm.entrypoints.cli.serve import ServeSubcommand
from vllm.utils.argparse_utils import FlexibleArgumentParser


def plain(value: object) -> object:
    """Gives a JSON form to the parser's configuration objects and enumerations."""
    if isinstance(value, enum.Enum):
        return int(value) if isinstance(value, int) else value.name
    if dataclasses.is_dataclass(value):
        return {field.name: plain(getattr(value, field.name, None)) for field in dataclasses.fields(value)}
    if isinstance(value, dict):
        return {str(key): plain(member) for key, member in value.items()}
    if isinstance(value, list | tuple):
        return [plain(member) for member in value]
    if value is None or isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    return str(value)


def describe(action: argparse.Action) -> dict[str, Any]:
    takes = "none" if action.nargs == 0 else "several" if action.nargs in ("+", "*") else "one"
    return {"name": action.dest.replace("_", "-"), "spellings": action.option_strings, "takes": takes, "default": action.default}


def parse(parser: argparse.ArgumentParser, defaults: dict[str, Any], command: dict[str, Any]) -> dict[str, Any]:
    """Returns the values that differ from the defaults, or the parser's complaint."""
    args, complaint = list(command["args"]), io.StringIO()
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stderr(complaint):
        if command["config"]:
            config = Path(folder, "config.yaml")
            config.write_text(command["config"])
            args += ["--config", str(config)]
        try:
            values = vars(parser.parse_args(["serve", *args]))
        except (SystemExit, ValueError) as error:
            return {"error": (complaint.getvalue().strip() or str(error)).splitlines()[-1]}
    return {"values": {name.replace("_", "-"): value for name, value in values.items() if value != defaults.get(name)}}


def main(answer: Path) -> None:
    parser = FlexibleArgumentParser()
    serve = ServeSubcommand().subparser_init(parser.add_subparsers())
    defaults = vars(parser.parse_args(["serve"]))
    release = {
        "version": vllm.__version__,
        "flags": [describe(action) for action in serve._actions if action.option_strings],
        "variables": sorted(envs.environment_variables),
        "parsed": [parse(parser, defaults, command) for command in json.load(sys.stdin) or []],
    }
    # Not on standard output, where vLLM logs.
    answer.write_text(json.dumps(plain(release)))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
