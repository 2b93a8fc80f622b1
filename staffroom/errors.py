"""Failures whose text is written to be read: it names the cause and what to do, and holds no secret."""


class StaffroomError(Exception):
    pass


class BadInput(StaffroomError):
    """The caller, usually a model, can mend its arguments and try again."""


class ServiceError(StaffroomError):
    """A service or a setting is at fault and nothing was changed. The user is told."""


class OutcomeUnknown(StaffroomError):
    """An action was started and may or may not have happened, so it must not be repeated."""
