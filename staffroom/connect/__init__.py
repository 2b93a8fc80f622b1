"""Connecting a model or an account: try it, then save it. The command and the settings screen both come here."""
