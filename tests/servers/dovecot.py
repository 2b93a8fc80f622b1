"""Dovecot 2.3, the IMAP server that most providers run, with all of its files in a temporary folder."""

import grp
import os
import pwd
import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.servers.imap import PASSWORD
from tests.servers.loopback import free_port, process

CONFIGURATION = """
base_dir = {root}/run
state_dir = {root}/state
log_path = /dev/stderr
listen = 127.0.0.1
protocols = imap
ssl = no
auth_mechanisms = plain xoauth2
auth_failure_delay = 0
default_login_user = {user}
default_internal_user = {user}
default_internal_group = {group}
first_valid_uid = 1
mail_location = maildir:~/mail
mail_fsync = never
mail_max_userip_connections = 100
namespace inbox {{
  inbox = yes
  separator = /
}}
passdb {{
  driver = static
  args = password={password}
}}
userdb {{
  driver = static
  args = uid={user} gid={group} home={root}/homes/%n
}}
service anvil {{
  chroot =
  unix_listener anvil-auth-penalty {{
    mode = 0
  }}
}}
service imap-login {{
  chroot =
  service_count = 0
  inet_listener imap {{
    port = {port}
  }}
  inet_listener imaps {{
    port = 0
  }}
}}
"""


@contextmanager
def dovecot_server(log, password=PASSWORD):
    """Yields the port. Any user name is an account, and the password also serves as an access token."""
    program = shutil.which("dovecot") or shutil.which("dovecot", path="/usr/sbin")
    if not program:
        missing = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        missing("Dovecot is not installed: apt-get install dovecot-imapd")
    # Dovecot will not handle mail as root.
    user = pwd.getpwuid(os.getuid()) if os.getuid() else pwd.getpwnam("nobody")
    port = free_port()
    with tempfile.TemporaryDirectory(prefix="dovecot-", ignore_cleanup_errors=True) as folder:
        root = Path(folder)
        root.chmod(0o755)
        (root / "homes").mkdir()
        shutil.chown(root / "homes", user.pw_uid, user.pw_gid)
        names = {"user": user.pw_name, "group": grp.getgrgid(user.pw_gid).gr_name}
        (root / "dovecot.conf").write_text(CONFIGURATION.format(root=root, port=port, password=password, **names))
        with process([program, "-F", "-c", root / "dovecot.conf"], port, log) as master:
            try:
                yield port
            finally:
                # Killed outright, it would leave its children running.
                master.terminate()
                master.wait()
