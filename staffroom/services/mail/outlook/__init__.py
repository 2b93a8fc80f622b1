"""An Outlook mailbox, through Microsoft Graph."""
