"""Staffroom beside other ways to build the same assistant, on one ideal model."""

import os

# Importing Staffroom reads `.env`, and no benchmark may meet the user's keys or accounts.
os.environ["PYTHON_DOTENV_DISABLED"] = "1"
