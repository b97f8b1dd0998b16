"""What the server answers when it will not do as asked."""

from garbage_env.errors import GarbageError


class Refusal(GarbageError):
    """A request that cannot be met, with its HTTP status and any more fields for the answer."""

    def __init__(self, status: int, message: str, **fields: str) -> None:
        super().__init__(message)
        self.status, self.fields = status, fields
