"""An Outlook mailbox. What `sendMail` would deliver is noted as the SMTP stand-in notes it."""

import base64
import re
from datetime import UTC, datetime
from email import message_from_bytes, policy
from email.utils import getaddresses
from itertools import count
from types import SimpleNamespace

from tests.servers.api import Failure
from tests.servers.graph.protocol import PAGE, new_id, page, selected

WELL_KNOWN = {
    "archive": "Archive",
    "deleteditems": "Deleted Items",
    "drafts": "Drafts",
    "inbox": "Inbox",
    "junkemail": "Junk Email",
    "outbox": "Outbox",
    "sentitems": "Sent Items",
}


class Mailbox:
    def __init__(self, user):
        self.user, self.folders, self.messages = user, {}, {}
        self.envelopes, self.received = [], []
        self.known = {name: self.add_folder(title) for name, title in WELL_KNOWN.items()}
        self.page_size, self._clock, self._left, self._rounds = PAGE, count(1), [], {}

    def add_folder(self, name, parent="root"):
        id = new_id()
        self.folders[id] = {"id": id, "displayName": name, "parentFolderId": parent}
        return id

    def add(self, raw, folder, **fields):
        now, id = f"{datetime.now(UTC):%FT%T}Z", new_id()
        about = {"id": id, "parentFolderId": folder, "receivedDateTime": now, "isRead": False, "isDraft": False}
        self.messages[id] = about | {"flag": {"flagStatus": "notFlagged"}, "_raw": raw} | fields
        return self.change(id, _came=next(self._clock))

    def change(self, id, **fields):
        tick = next(self._clock)
        self.messages[id] |= fields | {"_changed": tick, "changeKey": f"key{tick}"}
        return self.messages[id]

    def remove(self, id):
        message = self.messages.pop(id)
        self._left.append((next(self._clock), message["parentFolderId"], id))
        return message

    def move(self, id, folder):
        self.messages[id] = self.remove(id)
        return self.change(id, parentFolderId=folder, _came=next(self._clock))

    def inside(self, folder):
        return [each for each in self.messages.values() if each["parentFolderId"] == folder]

    def expire_links(self):
        self._rounds.clear()

    def routes(self):
        return [
            ("GET mailFolders(?:/{}/childFolders)?", self._children),
            ("POST mailFolders(?:/{}/childFolders)?", self._make_folder),
            ("GET mailFolders/{}", self._get_folder),
            ("GET mailFolders/{}/messages/delta", self._delta),
            ("POST messages", self._draft),
            ("POST sendMail", self._send),
            ("GET messages/{}", lambda r, id: (200, _shown(self._message(r, id), r.query.get("$select")))),
            (r"GET messages/{}/\$value", lambda r, id: (200, self._message(r, id)["_raw"])),
            ("PATCH messages/{}", self._patch),
            ("DELETE messages/{}", self._delete),
            ("POST messages/{}/move", self._move),
        ]

    def _folder(self, id):
        if (id := self.known.get(id, id)) not in self.folders:
            raise Failure(404, "ErrorFolderNotFound")
        return id

    def _about(self, id):
        children = sum(each["parentFolderId"] == id for each in self.folders.values())
        return self.folders[id] | {"childFolderCount": children, "totalItemCount": len(self.inside(id))}

    def _get_folder(self, request, id):
        return 200, selected(self._about(self._folder(id)), request.query.get("$select"))

    def _children(self, request, parent):
        ids = [id for id, each in self.folders.items() if each["parentFolderId"] == (parent or "root")]
        return page(request, list(map(self._about, ids)))

    def _make_folder(self, request, parent):
        place = (parent or "root", request.body["displayName"].lower())
        if any((each["parentFolderId"], each["displayName"].lower()) == place for each in self.folders.values()):
            raise Failure(409, "ErrorFolderExists")
        return 201, self._about(self.add_folder(request.body["displayName"], place[0]))

    def _message(self, request, id):
        if id not in self.messages or not request.prefers('IdType="ImmutableId"'):
            raise Failure(404, "ErrorItemNotFound")
        return self.messages[id]

    def _delta(self, request, folder):
        """A round is fixed when it begins. A change of marks alone comes without the other fields."""
        folder, token = self._folder(folder), request.query.get("$skiptoken") or request.query.get("$deltatoken")
        if token and token not in self._rounds:
            raise Failure(410, "SyncStateNotFound")
        since, fields, items = self._rounds[token] if token else (0, request.query["$select"], None)
        if items is None:
            changed = [each for each in self.inside(folder) if each["_changed"] > since]
            changed.sort(key=lambda each: (each["receivedDateTime"], each["_came"]), reverse=True)
            left = {id for at, place, id in self._left if since and at > since and place == folder}
            items = [{"id": id, "@removed": {"reason": "deleted"}} for id in left - {each["id"] for each in changed}]
            items += [_shown(e, fields if e["_came"] > since or e["isDraft"] else "isRead,flag") for e in changed]
            since = next(self._clock)
        rest, token = items[self.page_size :], str(next(self._clock))
        self._rounds[token] = since, fields, rest or None
        name, link = ("@odata.nextLink", "$skiptoken") if rest else ("@odata.deltaLink", "$deltatoken")
        return 200, {"value": items[: self.page_size], name: f"{request.link}?{link}={token}"}

    def _mime(self, request):
        if request.headers["Content-Type"] != "text/plain":
            raise Failure(400, "ErrorMimeContentInvalid")
        return base64.b64decode(request.body, validate=True)

    def _draft(self, request):
        return 201, _shown(self.add(_rewritten(self._mime(request)), self.known["drafts"], isDraft=True, isRead=True))

    def _send(self, request):
        raw = self._mime(request)
        mail = message_from_bytes(raw, policy=policy.SMTPUTF8)
        to = [address for name in ("to", "cc", "bcc") for _, address in getaddresses(mail.get_all(name, []))]
        raw_for_others = re.sub(rb"\ABcc:.*\r\n(?: .*\r\n)*", b"", raw)
        self.envelopes.append(SimpleNamespace(mail_from=self.user, rcpt_tos=to, content=raw_for_others))
        self.received.append(message_from_bytes(raw_for_others, policy=policy.default))
        self.add(_rewritten(raw), self.known["sentitems"], isRead=True)
        return 202, b""

    def _patch(self, request, id):
        return 200, _shown(self.change(self._message(request, id)["id"], **request.body))

    def _delete(self, request, id):
        self.remove(self._message(request, id)["id"])
        return 204, b""

    def _move(self, request, id):
        return 201, _shown(self.move(self._message(request, id)["id"], self._folder(request.body["destinationId"])))


def _shown(message, fields=None):
    return selected({name: value for name, value in message.items() if name[0] != "_"}, fields)


def _rewritten(raw):
    """Exchange keeps a mail's properties, and writes its MIME text anew."""
    return b"Thread-Topic: x\r\n" + raw.replace(b'charset="utf-8"', b"charset=UTF-8", 1)
