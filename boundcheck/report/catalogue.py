"""The view of `list`."""

from typing import Any

from boundcheck.catalogue import Catalogue
from boundcheck.report.tables import Table


def tables(catalogue: Catalogue, details: bool) -> list[Table]:
    return [
        Table(kind, list(entries[0]), [list(entry.values()) for entry in entries])
        for kind, entries in catalogue.entries.items()
    ]


def records(catalogue: Catalogue) -> list[dict[str, Any]]:
    return [
        {"kind": kind} | entry for kind, entries in catalogue.entries.items() for entry in entries
    ]
