"""The `pir-explorer` command."""

from explorer.cli.app import main

__all__ = ["main"]
