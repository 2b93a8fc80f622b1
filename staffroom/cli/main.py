"""The `staffroom` command. Each subcommand's module is imported only when it runs, so `--help` is instant."""

import argparse
import sys
from importlib import import_module

from staffroom import disk
from staffroom.errors import StaffroomError


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(prog="staffroom", description="A supervised team of agents for your desk work.")
    commands = top.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, summary: str, module: str = "") -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=summary, description=summary)
        added.set_defaults(module=module or name)
        return added

    serve = command("serve", "serve the graphs for Studio, the SDK and the local page")
    serve.add_argument("--host", default="127.0.0.1", help="any other address needs STAFFROOM_TOKEN")
    serve.add_argument("--aegra", action="store_true", help="as one of many processes, on PostgreSQL and Redis")

    ask = command("ask", "run one turn and print the answer")
    ask.add_argument("text", nargs="+", metavar="TEXT")
    ask.add_argument("--graph", default="supervisor", metavar="ID")

    chat = command("chat", "hold a conversation, with approvals")
    chat.add_argument("--graph", metavar="ID", help="default: the thread's own, or supervisor")
    chat.add_argument("--thread", metavar="ID", help="take up this thread again")
    chat.add_argument("--url", help="talk to the server at this address instead of running the graph here")

    demo = command("demo", "play the example conversations, with no key and no network")
    demo.add_argument("--serve", action="store_true", help="offer them in Studio and on the local page")
    for serving in (serve, demo):
        serving.add_argument("--port", type=int, default=2024, metavar="N")
        serving.add_argument("--no-browser", action="store_true")

    tool = command("tool", "call one tool with no model and print its result as JSON")
    tool.add_argument("name")
    tool.add_argument("json", nargs="?", help="the arguments; without them, one call a line from standard input")

    imports = command("import", "copy .ics, .eml and .mbox files into the local stores", "imports")
    imports.add_argument("files", nargs="+", metavar="FILE")

    _add_connect(command("connect", "add a model key or an account, and try it; alone, it asks what to add"))
    command("doctor", "try each configured service and say what to mend")

    init = command("init", "copy the default project into a folder, for editing")
    init.add_argument("folder", metavar="DIR")
    job = init.add_mutually_exclusive_group()
    job.add_argument("--upgrade", action="store_true", help="renew DIR's copied files, keeping yours and a backup")
    job.add_argument("--hosted", action="store_true", help="only write langgraph.hosted.json from DIR's langgraph.json")
    return top


def _add_connect(connect: argparse.ArgumentParser) -> None:
    connect.epilog = "A password, key or client secret is asked for, or else read from standard input."
    jobs = connect.add_subparsers(dest="job", metavar="WHAT")

    def job(name: str, summary: str) -> argparse.ArgumentParser:
        return jobs.add_parser(name, help=summary, description=summary, epilog=connect.epilog)

    model = job("model", "DeepSeek, another provider, or a local server")
    providers = ["deepseek", "openai", "anthropic", "google_genai", "ollama", "local"]
    model.add_argument("provider", nargs="?", choices=providers)
    model.add_argument("model", nargs="?", metavar="NAME")
    model.add_argument("--url", help="the server's address, if it is not the provider's own")

    mail = job("mail", "IMAP and SMTP, with a password; the servers of well-known providers are filled in")
    for protocol in ("imap", "smtp", "caldav"):
        mail.add_argument(f"--{protocol}", metavar="URL")
    calendar = job("calendar", "a CalDAV server")
    subscription = job("subscription", "a read-only .ics address, read from standard input if it is not given")
    for at_url in (calendar, subscription):
        at_url.add_argument("url", nargs="?", metavar="URL")
    for with_password in (mail, calendar):
        with_password.add_argument("--user", help="the log-in name")

    google = job("google", "Gmail and Google Calendar, by signing in")
    microsoft = job("microsoft", "Outlook mail and calendar, by signing in")
    microsoft.add_argument("--tenant", help="for an app that only your organisation may use")
    for vendor in (google, microsoft):
        vendor.add_argument("--client-id", metavar="ID", help="of your own app; default: the one that is saved")
        vendor.add_argument("--port", type=int, metavar="N", help="where the browser comes back to, for an SSH tunnel")
        vendor.add_argument("--no-browser", action="store_true")
    for with_mail in (mail, google, microsoft):
        with_mail.add_argument("address", nargs="?", metavar="ADDRESS")

    job("list", "show what is connected")
    change, remove = job("change", "rename an account, or set its aliases"), job("remove", "remove an account")
    change.add_argument("account", metavar="ACCOUNT", help="its name or address")
    change.add_argument("--first", action="store_true", help="put it before the other saved accounts")
    remove.add_argument("account", metavar="ACCOUNT", help="its name or address, or `model`")
    for named in (mail, calendar, subscription, google, microsoft, change):
        named.add_argument("--name", help="what you call the account, such as work")
        named.add_argument("--alias", action="append", metavar="ADDRESS", help="another address of yours; repeatable")


def main() -> int:
    options = parser().parse_args()
    try:
        with disk.faults_named():
            return int(import_module(f"staffroom.cli.{options.module}").run(options))
    except StaffroomError as error:
        print(f"staffroom: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
