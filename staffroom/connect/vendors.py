"""Connecting Google or Microsoft, by a sign-in in the user's browser."""

import queue
from dataclasses import asdict, dataclass, field

from staffroom.accounts import saved
from staffroom.accounts.grant import Attempt, Client, Refused, SignedIn
from staffroom.accounts.sign_in import faults_worded, vendor
from staffroom.connect.forms import SignInForm
from staffroom.connect.keeping import candidate
from staffroom.connect.redirect import Redirect
from staffroom.connect.servers import left_out
from staffroom.desk import say
from staffroom.errors import BadInput, ServiceError
from staffroom.services import calendar, mail
from staffroom.services.mail import address

PATIENCE_SECONDS = 300


@dataclass(frozen=True)
class _JustSignedIn:
    access_token: str = field(repr=False)

    def token(self, *, refused: bool = False) -> str:
        return self.access_token


class SigningIn:
    """Send the user's browser to `url`, and call `finish`."""

    def __init__(self, form: SignInForm, port: int = 0) -> None:
        self._typed = address.parse(form.address) if form.address else None
        self._form, library = form, vendor(form.kind)
        self._client = self._its_client()
        if self._typed:
            # A name or an alias that cannot be saved is refused now, and not after the sign-in.
            candidate(form, form.address, {}, kind=form.kind)
        self._redirect = Redirect(port)
        try:
            with faults_worded(form.kind):
                back = library.REDIRECT.format(port=self._redirect.server_port)
                self._attempt: Attempt = library.Attempt(self._client, self._typed.address if self._typed else "", back)
        except BaseException:
            self._redirect.close()
            raise
        self.url, self._redirect.state = self._attempt.url, self._attempt.state

    def cancel(self) -> None:
        self._redirect.answers.put(None)

    def finish(self) -> list[str]:
        try:
            answer = self._redirect.answers.get(timeout=PATIENCE_SECONDS)
        except queue.Empty:
            answer = None
        finally:
            self._redirect.close()
        if not answer:
            raise ServiceError(
                say(
                    "The sign-in was not finished. If it asked for an administrator's approval, get that first.",
                    "登录没有完成。如果页面提示需要管理员批准，请先取得批准。",
                )
            )
        with faults_worded(self._form.kind):
            if "error" in answer:
                raise Refused(answer["error"], answer.get("error_description", ""))
            signed_in = self._attempt.finish(answer)
        return self._keep(signed_in)

    def _its_client(self) -> Client:
        """A renewal, or a second account, can use the app of one that is saved. That goes only to the vendor."""
        form, mailbox = self._form, self._typed.key if self._typed else ""
        same_vendor = [each for each in saved.records() if each.about["kind"] == form.kind]
        if not form.client_id and same_vendor:
            earlier = Client(**max(same_vendor, key=lambda each: each.about["mailbox"] == mailbox).secrets["client"])
            return Client(earlier.id, earlier.secret, form.tenant or earlier.tenant)
        if not form.client_id or (form.kind == "google" and not form.client_secret):
            raise BadInput(
                say(
                    "Give the client id of your own app, and for Google its secret. docs/accounts.md has the steps.",
                    "请填写你自己应用的客户端 ID（Google 还需要客户端密钥）。步骤见 docs/accounts.md。",
                )
            )
        return Client(form.client_id, form.client_secret, form.tenant or "common")

    def _keep(self, signed_in: SignedIn) -> list[str]:
        """The account is the one that signed in, whatever was typed. Each part is kept only if it works."""
        as_typed = self._typed and signed_in.address.lower() in ("", self._typed.key)
        secrets = {"client": asdict(self._client), "grant": asdict(signed_in.grant)}
        written = self._form.address if as_typed else signed_in.address
        new = candidate(self._form, written, secrets, kind=self._form.kind)
        new.about |= {"mail": signed_in.mail, "calendar": signed_in.calendar}
        new.sign_in, said = _JustSignedIn(signed_in.grant.access_token), []
        parts = {"mail": (say("Mail", "邮件"), mail), "calendar": (say("The calendar", "日历"), calendar)}
        for part, (title, service) in parts.items():
            if not new.about[part]:
                unticked = say("its box was not ticked. Sign in again to add it.", "登录时未勾选。重新登录即可添加。")
                said.append(left_out(title, unticked))
                continue
            try:
                said.append(new.tried(service.diagnose))
            except ServiceError as error:
                # Graph serves both as one account, so neither can be left out.
                if self._form.kind == "microsoft":
                    raise
                new.about[part] = False
                said.append(left_out(title, error))
        if not (new.about["mail"] or new.about["calendar"]):
            raise ServiceError(" ".join(said))
        return [say(f"Signed in as {new.about['mailbox']}.", f"已登录 {new.about['mailbox']}。"), *said, *new.save()]
