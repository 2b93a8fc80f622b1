"""One user's accounts, folders and options: the value that services are handed in place of the environment."""

from staffroom.accounts.current import accounts, handed
from staffroom.accounts.values import Account, Accounts, SignIn

__all__ = ["Account", "Accounts", "SignIn", "accounts", "handed"]
