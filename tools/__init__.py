# Staffroom runs a copy of this folder only with its own number here. `staffroom init --upgrade` renews the copy.
STAFFROOM_TOOLS_FORMAT = 2
