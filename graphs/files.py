"""The user's files, and the documents attached to their mail."""

from staffroom import Agent
from tools.files import find_files, read_file, write_file
from tools.files_sums import sum_table
from tools.math import calculate

file_agent = Agent(
    "file_agent",
    "Finds, reads and adds up documents and sheets, as files or mail attachments; saves text or an earlier answer as "
    "Word, Excel, CSV or Markdown.",
    prompt="You handle the user's files and attachments. Answer from a search's `text`, and read a file only if that "
    "is cut. Add up a sheet's rows with `sum_table` and other figures with `calculate`, never in your head. Count an "
    "invoice once, keep currencies apart, and name any file or page that could not be read. To save an earlier text, "
    "give its {{name}} and do not type it again.",
    tools=[find_files, read_file, sum_table, write_file, calculate],
    look_up=find_files,
)
