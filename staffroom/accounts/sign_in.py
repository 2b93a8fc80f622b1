"""A saved sign-in. One process at a time renews it, and all use the result."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from importlib import import_module
from types import ModuleType

from staffroom.accounts import store
from staffroom.accounts.grant import TIMEOUT, Client, Grant, Refused, Unreachable
from staffroom.errors import ServiceError
from staffroom.speech import say

_MARGIN_SECONDS = 120
_ENDED = ("invalid_grant", "interaction_required")

_given: dict[str, str] = {}
"""For each account, the token that this process gave out last, which is the one that a caller calls refused."""


def vendor(kind: str) -> ModuleType:
    return import_module({"google": "staffroom.accounts.google", "microsoft": "staffroom.accounts.microsoft"}[kind])


@dataclass(frozen=True)
class SavedSignIn:
    id: str
    name: str

    def token(self, *, refused: bool = False) -> str:
        bad = _given.get(self.id) if refused else None
        if not (token := self._usable(store.saved().get(self.id), bad)):
            with self._alone():
                record = store.read().get(self.id)
                token = self._usable(record, bad) or self._renew(self._living(record))
        _given[self.id] = token
        return token

    def _living(self, record: store.Record | None) -> store.Record:
        if not record or record.about["kind"] == "standard":
            raise ServiceError(say(f"The sign-in for {self.name} was removed.", f"{self.name} 的登录已被移除。"))
        if record.about.get("ended"):
            raise ServiceError(how_to_renew(record))
        return record

    def _usable(self, record: store.Record | None, bad: str | None) -> str:
        grant = Grant(**self._living(record).secrets["grant"])
        return grant.access_token if grant.access_token != bad and time.time() < grant.expires - _MARGIN_SECONDS else ""

    def _renew(self, record: store.Record) -> str:
        kind, secrets = record.about["kind"], record.secrets
        with faults_worded(kind):
            try:
                grant = vendor(kind).renew(Client(**secrets["client"]), Grant(**secrets["grant"]))
            except Refused as refusal:
                if refusal.code not in _ENDED:
                    raise
                grant = None
        with store.changing() as records:
            # The user may have removed the account, or signed in again, meanwhile.
            if (now := records.by_id.get(self.id)) and now.sealed == record.sealed:
                kept = secrets | {"grant": asdict(grant)} if grant else None
                records.put(self.id, now.about | {"ended": not grant}, kept)
        if not grant:
            raise ServiceError(how_to_renew(record))
        return str(grant.access_token)

    @contextmanager
    def _alone(self) -> Iterator[None]:
        deadline = time.monotonic() + 4 * TIMEOUT
        while time.monotonic() < deadline:
            with store.DATABASE.alone(self.id) as mine:
                if mine:
                    yield
                    return
            time.sleep(0.05)
        raise ServiceError(
            say(f"The sign-in for {self.name} is still being renewed. Try again.", f"{self.name} 仍在续期，请重试。")
        )


def how_to_renew(record: store.Record) -> str:
    kind, name = record.about["kind"], record.about["name"]
    command = f"`staffroom connect {kind} {record.about['mailbox']}`"
    advice = say(
        f"The {kind.title()} sign-in for {name} has expired or was revoked. "
        f"Sign in again in Settings, or run {command}.",
        f"{name} 的 {kind.title()} 登录已过期或被撤销。请在“设置”中重新登录，或运行 {command}。",
    )
    testing = say(
        " Google ends a sign-in after 7 days while your app's consent screen is in Testing: set it to In production.",
        "应用的同意屏幕处于“测试”状态时，Google 登录 7 天后即失效，请将它改为“正式版”。",
    )
    return advice + (testing if kind == "google" else "")


@contextmanager
def faults_worded(kind: str) -> Iterator[None]:
    name = kind.title()
    try:
        yield
    except Unreachable as fault:
        raise ServiceError(
            say(
                f"{name}'s sign-in service did not answer ({fault}). Check the network and try again.",
                f"{name} 的登录服务没有响应（{fault}）。请检查网络后重试。",
            )
        ) from None
    except Refused as refusal:
        said = " ".join(str(refusal).split())[:200].rstrip(".")
        refused = say(f"{name} refused the sign-in ({said}). ", f"{name} 拒绝了登录（{said}）。")
        raise ServiceError(refused + _advice(kind, refusal)) from None


def _advice(kind: str, refusal: Refused) -> str:
    marks = ("AADSTS65001", "AADSTS90094", "AADSTS90095", "consent_required", "admin_policy_enforced")
    administrator = say(
        "At a work or school account, an administrator must consent to your app's use of mail and calendar.",
        "工作或学校账户需要管理员同意该应用使用邮件和日历。",
    )
    if any(mark in str(refusal) for mark in marks):
        return administrator
    if refusal.code == "access_denied":
        return say("Sign in again and allow access. ", "请重新登录并允许访问。") + administrator
    if kind == "google":
        return say(
            "Check the client id and secret of your Desktop app, and connect again.",
            "请检查“桌面应用”的客户端 ID 和密钥，然后重新连接。",
        )
    return say(
        "Check the client id and tenant, and that the app is a public client with the redirect http://localhost.",
        "请检查客户端 ID 和租户，并确认该应用是公共客户端，重定向地址为 http://localhost。",
    )
