"""Sorts the mail that has come while the inbox is watched, and drafts answers. The server starts its runs."""

from staffroom.watch.graph import build

graph = build()
