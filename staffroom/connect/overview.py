"""What is connected, with nothing secret. It needs no key, so it works while the keyring is locked."""

from typing import Any

from staffroom import settings
from staffroom.accounts import Account, current, saved, store
from staffroom.accounts.providers import PROVIDERS
from staffroom.accounts.sign_in import how_to_renew
from staffroom.desk import say
from staffroom.models import chosen


def read() -> dict[str, Any]:
    first, record = current.from_settings(), store.saved().get(store.MODEL)
    listed = [_of_settings(first)] if first and not saved.gives_way(first) else []
    return {
        "model": {
            "name": chosen.default_model() if record or chosen.overriding_setting() else "",
            "saved": record and record.about,
            "note": model_note(),
        },
        "accounts": listed + [_of_record(each) for each in saved.records()],
        "providers": [
            {"domains": each.domains, "hint": say(*each.hint), "imap": each.imap_url, "smtp": each.smtp_url}
            for each in PROVIDERS
        ],
    }


def model_note() -> str:
    if not (setting := chosen.overriding_setting()):
        return ""
    return say(
        f"{setting} in the environment or .env comes before a model saved here. Unset it and restart to use this one.",
        f"环境变量或 .env 中的 {setting} 优先于这里保存的模型。去掉它并重启后，才会使用这里保存的模型。",
    )


def account_note(record: store.Record) -> str:
    if saved.overrides(current.from_settings(), record):
        return say(
            "The environment or .env describes this mailbox too, and comes first.",
            "环境变量或 .env 也设置了这个邮箱，并且优先生效。",
        )
    return how_to_renew(record) if record.about.get("ended") else ""


def twin_note(record: store.Record) -> str:
    same = [each for each in saved.records() if each.about["mail"] and each.about["mailbox"] == record.about["mailbox"]]
    if not record.about["mail"] or not same[1:]:
        return ""
    names = ", ".join(f"“{each.about['name']}”" for each in same)
    return say(
        f"This address is now connected in more than one way: {names}. If it is one mailbox, remove the older way.",
        f"这个地址现在有多种连接方式：{names}。如果是同一个邮箱，请移除旧的。",
    )


def where_kept(record: store.Record) -> str:
    path = settings.home() / "accounts" / "key"
    return {
        "keyring": say(
            "Saved, encrypted with a key in the system keyring.", "已加密保存，解密用的密钥在系统钥匙串中。"
        ),
        "file": say(
            f"Saved. The system keyring is missing or locked, so the key to it is in {path}, which only you can read.",
            f"已保存。系统钥匙串不存在或已锁定，因此解密用的密钥放在只有你能读取的 {path} 中。",
        ),
        "setting": say(
            "Saved, encrypted with STAFFROOM_SECRET_KEY, or else STAFFROOM_TOKEN.",
            "已用 STAFFROOM_SECRET_KEY（未设置时用 STAFFROOM_TOKEN）加密保存。",
        ),
    }[record.sealed.key_place]


def _of_settings(account: Account) -> dict[str, Any]:
    return {
        "id": "",
        "name": account.name,
        "kind": account.kind,
        "address": account.address,
        "aliases": account.aliases,
        "mail": bool(account.imap_url or account.smtp_url),
        "calendar": bool(account.caldav_url or account.ics_urls),
        "note": say(
            "Set in the environment or .env, so it comes first and is changed there.",
            "来自环境变量或 .env，因此排在最前，也要在那里修改。",
        ),
    }


def _of_record(record: store.Record) -> dict[str, Any]:
    shown = {name: record.about[name] for name in ("name", "kind", "address", "aliases", "mail", "calendar")}
    return shown | {"id": record.id, "servers": record.about.get("servers", {}), "note": account_note(record)}
