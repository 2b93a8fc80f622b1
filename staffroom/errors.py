"""Failures whose text is written to be read: it names the cause and what to do, and holds no secret."""


class StaffroomError(RuntimeError):
    """A RuntimeError, because LangGraph's server reports other kinds as "An internal error occurred"."""


class BadInput(StaffroomError):
    """The caller, usually a model, can mend its arguments and try again."""


class ServiceError(StaffroomError):
    """A service or a setting is at fault and nothing was changed. The user is told."""


class LogInRefused(ServiceError):
    """A server refused the password. Many more tries could lock the account."""


class PartlyDone(StaffroomError):
    """An action's main part happened and the rest did not. The text is its receipt, in Markdown."""

    def __init__(self, receipt: str, rest: tuple[str, dict[str, object]] | None = None) -> None:
        """`rest` is the name and arguments of a proposing tool that would finish the job. The user is offered it."""
        super().__init__(receipt)
        self.rest = rest


class OutcomeUnknown(StaffroomError):
    """An action was started and may or may not have happened, so it must not be repeated."""
