"""Word, Excel, PowerPoint, CSV and PDF, from bytes and to bytes. Each library is imported when it is first needed."""
