"""The user's calendar, mail and reminders."""

from graphs.files import file_agent
from graphs.research_math import figures
from staffroom import Agent, Team
from tools import guesses, mail_watch, reminders
from tools.calendar import find_free_slots, list_events, look_at_days
from tools.calendar_changes import create_event, delete_event, respond_to_invitation, update_event
from tools.calendar_notices import send_event_notices
from tools.mail import file_email, read_email, search_email
from tools.mail_lists import unsubscribe
from tools.mail_writing import draft_email, send_email

calendar_agent = Agent(
    "calendar_agent",
    "Reads the calendar, finds free time; creates, moves, cancels events. Answers invitations or adds tickets after "
    "a mail search. Itself checks guests' time and mail, and mails them any change and its reason.",
    prompt="You keep the user's calendar. Take free time from the tools, never by working it out. Give dates with "
    'their weekday. Change one occurrence of a repeating event unless the user means the series; "from now on" and '
    '"all future" are `later`. If several events fit the user\'s words, ask which. To meet others, offer or book from '
    "`best`, unless a guest's mail speaks against it. Set `picked` when you chose the time; if it then clashes, "
    "withdraw it and pick another. Write a `message` as the user, with only what they want guests to know.",
    tools=[
        list_events,
        find_free_slots,
        create_event,
        update_event,
        delete_event,
        respond_to_invitation,
        send_event_notices,
    ],
    look_up=look_at_days,
    guess_look_up=guesses.calendar,
)

email_agent = Agent(
    "email_agent",
    "Searches and reads mail; knows what needs attention or awaits a reply; drafts, revises, sends, replies and "
    "forwards; archives, deletes, moves, marks, undoes that, and unsubscribes. For a reply, look up its sender. A mail "
    "that tells of a calendar change in this turn comes after that step.",
    prompt="You handle the user's mail. Save a draft when asked to draft or write; send only when asked to send, tell "
    "or reply. Give a person's name as the recipient and the tools find the address; never guess one. Write as the "
    "user, in the tone and language of `how_the_user_writes_to` that person (failing that, in the language of that "
    "person's mail, or else of the user's words), with their signature if you know it, and "
    "with no placeholders. Revise a draft in place. Answer from a search's `text`, and read a mail only if that is "
    "cut or you need an attachment. If you had to guess who or what was meant, say so. Of mail that waits, give "
    "deadlines first and leave out what asks for nothing.",
    tools=[search_email, read_email, draft_email, send_email, file_email, unsubscribe],
    look_up=search_email,
    guess_look_up=guesses.mail,
)

reminder_agent = Agent(
    "reminder_agent",
    "Sets and changes reminders, to-dos, routines (any request for later or on a schedule), follow-ups on unanswered "
    "mail, alerts when someone writes, and watching the inbox with its sorting rules and corrections. Give it the "
    "whole of such a request, and do none of it now.",
    prompt="You keep what the user wants later. Use a reminder where they only want to be told, and a routine where "
    "something must be looked up or written then. Copy the user's own words as the text, leaving out the time. Pick "
    "the likely half of the day: three is 15:00. If a reminder has no time, add a to-do. To change one, use its id; "
    "if several fit, ask which.",
    tools=[
        reminders.set_reminder,
        reminders.add_todo,
        reminders.set_routine,
        reminders.set_follow_up,
        reminders.watch_for_mail,
        reminders.list_reminders,
        reminders.change_reminder,
        mail_watch.watch_inbox,
        mail_watch.set_mail_rule,
        mail_watch.list_mail_rules,
    ],
    look_up=mail_watch.list_all_set,
    guess_look_up=reminders.guess_look_up,
)

team = Team(
    "assistant",
    "The user's own calendar, mail, reminders and files.",
    [calendar_agent, email_agent, reminder_agent, file_agent],
    check=figures,
)

graph = team.compile()
