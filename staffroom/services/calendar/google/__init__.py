"""Google Calendar, through its REST API."""
