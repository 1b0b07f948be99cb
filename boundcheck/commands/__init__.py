"""One file for each command, which composes the layers below."""
