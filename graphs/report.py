"""A researched report, by a fixed list of tasks. Code checks the quotations and claims, and numbers the sources."""

from graphs.research_math import research_expert
from graphs.writing import editor, writer
from staffroom import Task, Tasks
from tools.reports import check_draft, find_quotations, make_edits

RESEARCH = """\
Gather the material for this report: {topic}

These rules replace your usual ones on links, on brevity and on when to search again.
You have four rounds of tools, so make all of a round's calls in one reply. Skip a round that is not needed.
1. Split the subject into parts, 3 for a short report and up to 8 for a long one, and search for all of them. \
A query names only its subject, never the report's length, language or form.
2. Read the best pages, up to 10.
3. Search again for what is missing or disputed.
4. Read what that turns up.
Then give notes, not the report. Under a heading for each part, quote the passages that the writer will need: \
one for every 40 words of the report, which has about 800 if no length is asked for.
Quote as <q>six or more words that only that sentence has</q>, copied exactly and never translated. Code finds the \
page and the rest of the sentence, so give no links. For several sentences, write <q>first words … last words</q>.
Where sources disagree, put both quotations inside <disagree></disagree>. End with what you could not find."""

DRAFT = """\
Write this report in full: {topic}

These rules replace your usual ones on links, brevity and language.
Keep to the length, language and form asked for, however long that is: share the length out among the sections first. \
If nothing else is asked, write about 800 words of Markdown with a title, the main findings first, and headings.
State only facts that the labelled passages give, with their figures and units, and work out no new figures. \
In place of links, put the passage's label after each fact, as in "It opened in 2019 [P3]." or [P3, P7]. \
Put no label on your own reasoning. Where sources disagree, give each side with its label, and say that they disagree. \
Say what could not be found. Write no list of sources: code adds it."""

EDIT = """\
Edit the draft of this report: {topic}

These rules replace your usual ones on giving the finished text, on links and on adding facts.
Compare each claim with the passages that it cites. Mend what they do not support, and all that is listed under the \
draft. Put [?] after a claim that must stay and has no support. See that the length, language and form are as asked.
Do not give the finished text. Give only your changes, each naming a line by its ¶ number:
<replace 7>the whole new line, with its [P3] labels</replace>
<after 7>lines to add</after>
If nothing needs changing, answer: No changes."""

team = Tasks(
    "report",
    "Researches and writes a whole report with numbered sources. Put any length, language and form in the task.",
    [research_expert, writer, editor],
    [
        Task(
            "research",
            RESEARCH,
            agent=research_expert,
            title=("Research the report", "为报告查找资料"),
            rounds=4,
            finish=find_quotations,
        ),
        Task(
            "draft", DRAFT, agent=writer, after=["research"], title=("Write the report", "撰写报告"), finish=check_draft
        ),
        Task(
            "edit",
            EDIT,
            agent=editor,
            after=["research", "draft"],
            title=("Edit the report", "校订报告"),
            finish=make_edits,
        ),
    ],
    message_fills="topic",
)

graph = team.compile()
