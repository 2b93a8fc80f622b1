"""Work that is done later: reminders, routines and follow-ups, and the ways in which they reach the user."""
