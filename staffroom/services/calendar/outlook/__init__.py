"""Outlook's calendars, through Microsoft Graph."""
