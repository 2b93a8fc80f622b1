"""Whole requests on a sample mailbox, calendar, web and weather, scored by what they leave behind."""
