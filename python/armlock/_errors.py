class ArmlockError(Exception):
    """A command failed. `status` is its exit status: 2 for invalid input, or 3 if Armlock could not complete it."""

    def __init__(self, message: str, status: int = 3) -> None:
        super().__init__(message)
        self.status = status
