"""The one exception that the package raises on input it cannot use."""


class ExplorerError(Exception):
    """Input that cannot be used. The message names the cause and the remedy."""

    def _render_traceback_(self) -> list[str]:
        # IPython shows this in place of a stack trace, which would only bury the message.
        return [f"{type(self).__name__}: {self}"]
