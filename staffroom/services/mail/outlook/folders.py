"""An Outlook mailbox's folders. Each is known by its path, since users and models read a folder's name."""

from staffroom.services.mail.folders import DISCARDED, role_by_name
from staffroom.services.microsoft import Graph, readable, side_by_side
from staffroom.services.vendor_api import Json, Refused, segment

_WELL_KNOWN = {
    "inbox": "inbox",
    "sentitems": "sent",
    "drafts": "drafts",
    "archive": "archive",
    "junkemail": "junk",
    "deleteditems": "trash",
    "outbox": "closed",
    "syncissues": "closed",
}
_roles_by_id: dict[str, dict[str, str]] = {}
"""By the inbox's id. Graph does not say which folder is which, and they never change."""


class Folders:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self.ids: dict[str, str] = {}
        self.roles: dict[str, str] = {}
        """The inbox comes first, and Outlook's own folders before others that have their role."""
        with readable():
            level = [("", each) for each in self._children("")]
            known = self._known({each["id"] for _, each in level})
            level.sort(key=lambda each: (known.get(each[1]["id"]) != "inbox", each[1]["id"] not in known))
            while level := [(above, each) for above, each in level if known.get(each["id"]) != "closed"]:
                names = {each["id"]: self._add(above, each, known) for above, each in level}
                # What is below Deleted Items or Junk was thrown away.
                parents = [
                    each["id"]
                    for _, each in level
                    if each.get("childFolderCount") and self.roles[names[each["id"]]] not in DISCARDED
                ]
                below = zip(parents, side_by_side(self._children, parents), strict=True)
                level = [(names[parent], each) for parent, children in below for each in children]

    def make(self, title: str) -> str:
        path = ""
        for part in filter(None, title.split("/")):
            wanted = f"{path}/{part}" if path else part
            found = next((name for name in self.ids if name.casefold() == wanted.casefold()), "")
            path = found or self._add(path, self._create(self.ids.get(path, ""), part), {})
        return path

    def _create(self, parent: str, name: str) -> Json:
        try:
            return self._graph.json("POST", _below(parent), body={"displayName": name})
        except Refused as error:
            # Another call may have made it first.
            others = self._children(parent) if error.status == 409 else []
            if same := [each for each in others if each["displayName"].casefold() == name.casefold()]:
                return same[0]
            raise

    def _children(self, parent: str) -> list[Json]:
        return self._graph.every(_below(parent), {"$top": 250, "$select": "id,displayName,childFolderCount"})

    def _known(self, present: set[str]) -> dict[str, str]:
        for inbox in present & _roles_by_id.keys():
            return _roles_by_id[inbox]
        found = side_by_side(lambda name: self._graph.find(f"me/mailFolders/{name}", {"$select": "id"}), _WELL_KNOWN)
        roles = {each["id"]: role for each, role in zip(found, _WELL_KNOWN.values(), strict=True) if each}
        return _roles_by_id.setdefault({role: id for id, role in roles.items()}["inbox"], roles)

    def _add(self, above: str, folder: Json, known: dict[str, str]) -> str:
        name = f"{above}/{folder['displayName']}" if above else folder["displayName"]
        # A name may itself hold a slash.
        while name in self.ids:
            name += " (2)"
        # Other mail programs leave a Trash or Junk folder of their own.
        taken = {*known.values(), *self.roles.values()}.difference(DISCARDED)
        guess = "" if (guess := role_by_name(name)) in taken else guess
        self.ids[name], self.roles[name] = folder["id"], known.get(folder["id"], guess)
        return name


def _below(parent: str) -> str:
    return f"me/mailFolders/{segment(parent)}/childFolders" if parent else "me/mailFolders"
