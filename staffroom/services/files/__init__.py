"""Files by reference, whether they are in the files folder or attached to a mail."""
