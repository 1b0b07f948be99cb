"""The view of `list`."""

from typing import Any

from boundcheck.commands.listing import Listing
from boundcheck.views.tables import Table


def tables(listing: Listing, details: bool) -> list[Table]:
    return [
        Table(kind, list(entries[0]), [list(entry.values()) for entry in entries])
        for kind, entries in listing.entries.items()
        if entries
    ]


def records(listing: Listing) -> list[dict[str, Any]]:
    return [
        {"kind": kind} | entry for kind, entries in listing.entries.items() for entry in entries
    ]
