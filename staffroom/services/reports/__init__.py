"""What code does for a report: it finds the passages, checks the claims and numbers the sources."""
