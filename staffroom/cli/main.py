"""The `staffroom` command. Each subcommand's module is imported only when it runs, so `--help` is instant."""

import argparse
import sys
from importlib import import_module

from staffroom.errors import StaffroomError


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(prog="staffroom", description="A supervised team of agents for your desk work.")
    commands = top.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, summary: str, module: str = "") -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=summary, description=summary)
        added.set_defaults(module=module or name)
        return added

    ask = command("ask", "run one turn and print the answer")
    ask.add_argument("text", nargs="+", metavar="TEXT")
    ask.add_argument("--graph", default="supervisor", metavar="ID")

    tool = command("tool", "call one tool with no model and print its result as JSON")
    tool.add_argument("name")
    tool.add_argument("json", nargs="?", help="the arguments; without them, one call a line from standard input")

    imports = command("import", "copy .ics, .eml and .mbox files into the local stores", "imports")
    imports.add_argument("files", nargs="+", metavar="FILE")
    return top


def main() -> int:
    options = parser().parse_args()
    try:
        return int(import_module(f"staffroom.cli.{options.module}").run(options))
    except StaffroomError as error:
        print(f"staffroom: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
