"""An Outlook mailbox as a store. Its ids are the immutable ones, which stay when a mail is moved."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path

from staffroom.accounts import Account
from staffroom.errors import ServiceError
from staffroom.services.mail.folders import Role
from staffroom.services.mail.outlook.folders import Folders
from staffroom.services.mail.outlook.listings import FIELDS, Key, Listings
from staffroom.services.mail.outlook.posting import post
from staffroom.services.mail.servers import mail_timeout
from staffroom.services.mail.store import FolderClosed, Marks, Place, Preview
from staffroom.services.microsoft import Graph, readable, side_by_side, unless_gone
from staffroom.services.vendor_api import Json, Refused, segment

# Outlook's arrow on an answered mail is these two properties: PidTagIconIndex and PidTagLastVerbExecuted.
_ANSWERED = [{"id": "Integer 0x1080", "value": "261"}, {"id": "Integer 0x1081", "value": "102"}]
_OF_ONE_ITEM = (400, 404, 500)
"""Statuses that say something of one mail or folder, and not of the account."""


class Outlook:
    stamp_misses_flags = False
    daily_bytes: float = 1_000_000_000
    """Graph gives a mail only whole, with its attachments."""

    def __init__(self, account: Account, listings: Path) -> None:
        self._graph = Graph(account, {"Prefer": 'IdType="ImmutableId"'}, mail_timeout())
        self._listings = Listings(self._graph, listings)
        self._ahead: dict[str, FolderClosed | None] = {}
        """Folders that were brought up to date beside another, with what went wrong."""
        self._stamped = ""
        self.downloaded = 0

    @cached_property
    def _folders(self) -> Folders:
        return Folders(self._graph)

    def folders(self) -> Mapping[str, str]:
        return self._folders.roles

    def stamp(self, folder: str) -> str:
        roles = self._folders.roles
        if folder not in self._ahead:
            # Each folder takes a request, and whoever asks for one of the user's own goes on to the others.
            wanted = [folder] if roles[folder] else [name for name, role in roles.items() if not role]
            self._ahead |= zip(wanted, side_by_side(self._advance, wanted), strict=True)
        if error := self._ahead.pop(folder):
            raise error
        self._stamped = folder
        return "" if self.unlisted(folder) else self._listings.stamp(self._folders.ids[folder])

    def _advance(self, folder: str) -> FolderClosed | None:
        try:
            self._listings.advance(self._folders.ids[folder])
        except Refused as error:
            if error.status not in _OF_ONE_ITEM:
                raise
            return FolderClosed(str(error))
        return None

    def listing(self, folder: str, known: Mapping[str, Marks], exact_flags: bool) -> dict[str, Marks]:
        if self._stamped != folder:
            self.stamp(folder)
        self._stamped, is_whole = "", not self.unlisted(folder)
        listed = self._listings.marks(self._folders.ids[folder])
        # Graph's listing does not tell what was answered.
        listed = {key: marks | known.get(key, marks) & Marks.ANSWERED for key, marks in listed.items()}
        return listed if is_whole else {key: marks for key, marks in known.items() if key not in listed} | listed

    def unlisted(self, folder: str) -> int:
        return self._listings.unlisted(self._folders.ids[folder])

    def arrived(self, folder: str, position: str, since: float) -> tuple[list[str], str]:
        self.stamp(folder)
        self._stamped = ""
        return self._listings.first_seen_after(self._folders.ids[folder], position, since)

    def batch_size(self, folder: str, keys: Sequence[str]) -> int:
        return 20

    def fingerprints(self, folder: str, keys: Sequence[str]) -> dict[str, str]:
        return {}

    def previews(self, folder: str, keys: Sequence[str]) -> Iterator[Preview]:
        size = self.batch_size(folder, keys)
        for batch in (keys[at : at + size] for at in range(0, len(keys), size)):
            for key, raw in zip(batch, side_by_side(self._download, batch), strict=True):
                if raw is not None:
                    self.downloaded += len(raw)
                    yield Preview(key, raw, Key.read(key).received)

    def _download(self, key: str) -> bytes | None:
        try:
            return self._graph.request("GET", f"{_path(key)}/$value").body
        except Refused as error:
            if error.status not in _OF_ONE_ITEM:
                raise
        return None

    def indexed_part(self, raw: bytes) -> bytes:
        return raw

    def fetch(self, place: Place) -> bytes | None:
        return self._download(place.key) if self._is_at(place) else None

    def _is_at(self, place: Place) -> bool:
        """An id follows its mail: to Deleted Items, through the user's edits to a draft, and on into Sent."""
        found = self._graph.find(_path(place.key), {"$select": f"parentFolderId,{FIELDS}"})
        with readable():
            here = self._folders.ids.get(place.folder)
            return bool(found and (found["parentFolderId"], str(Key.of(found))) == (here, place.key))

    def add(self, role: Role, raw: bytes) -> bytes | None:
        if role != "drafts":
            raise ServiceError("Outlook takes no mail from other programs, except drafts.")
        self._ahead.clear()
        made = post(self._graph, "me/messages", raw)
        with readable():
            return self._download(str(Key(0, made["id"], "")))

    def remove(self, place: Place) -> None:
        if self._is_at(place):
            self._change("DELETE", [place.key], "", None)

    def title(self, folder: str) -> str:
        return folder

    def make_folder(self, title: str) -> str:
        return self._folders.make(title)

    def mark(self, folder: str, keys: Sequence[str], on: Marks, off: Marks) -> list[str]:
        fields: Json = {"singleValueExtendedProperties": _ANSWERED} if Marks.ANSWERED in on else {}
        if Marks.UNREAD in on | off:
            fields["isRead"] = Marks.UNREAD in off
        if Marks.FLAGGED in on | off:
            fields["flag"] = {"flagStatus": "flagged" if Marks.FLAGGED in on else "notFlagged"}
        self._change("PATCH", keys if fields else [], "", fields)
        return list(keys)

    def move(self, folder: str, keys: Sequence[str], target: str) -> None:
        self._change("POST", keys, "/move", {"destinationId": self._folders.ids[target]})

    def _change(self, method: str, keys: Sequence[str], action: str, body: Json | None) -> None:
        def change(key: str) -> None:
            with unless_gone("ErrorItemNotFound"):
                self._graph.request(method, _path(key) + action, body=body)

        self._ahead.clear()
        self._stamped = ""
        side_by_side(change, keys)


def _path(key: str) -> str:
    return f"me/messages/{segment(Key.read(key).id)}"
