"""The errors users see. Each message names a cause and a remedy; `code` is for programs."""


class PincomError(Exception):
    """Base of every error that is shown to a user without a traceback."""

    default_code = "error"

    def __init__(self, message: str, code: str | None = None) -> None:
        # The raw arguments go to the base class so that the error survives pickling.
        super().__init__(message, code)
        self.message = message
        self.code = code or self.default_code

    def __str__(self) -> str:
        return self.message


class InputError(PincomError, ValueError):
    """A file, a value or an option that cannot be used as given."""

    default_code = "bad_input"


class LimitError(InputError):
    """Input past a stated limit of size."""

    default_code = "too_large"


class NotFoundError(PincomError, LookupError):
    """No model, version, job or file of that name."""

    default_code = "not_found"


class ConflictError(PincomError):
    """A valid request that the present state does not allow."""

    default_code = "conflict"


class AuthenticationError(PincomError):
    """A missing, unknown or revoked key."""

    default_code = "unauthenticated"


class ForbiddenError(PincomError):
    """A caller who may not do this."""

    default_code = "forbidden"


class BusyError(PincomError):
    """A stated limit of rate or queue length was reached; trying later may work."""

    default_code = "busy"


class UnavailableError(PincomError):
    """The database, the disk, an artifact or an optional package is not usable."""

    default_code = "unavailable"
