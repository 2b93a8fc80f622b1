"""Watching the inbox: noticing new mail, sorting it by rules and a model, filing it and drafting answers."""
