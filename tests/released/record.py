"""Records entries anew, once a wrong result has been corrected.

    python -m tests.released.record ENTRY...

Only the rows that no longer match are replaced, so that the diff shows the correction alone.
Commit it with the reason. To freeze an entry's new rows too, delete its file first.
"""

import sys

from . import frozen, program


def record(entry):
    found = program.run(entry)
    if not (frozen.RECORDED / f"{entry}.json").exists():
        frozen.store(entry, found)
        return
    rows = frozen.load(entry)
    for name, row in list(rows.items()):
        for line in frozen.differences({name: row}, found, entry):
            print(line)
            if name in found:
                rows[name] = found[name]
            else:
                del rows[name]
    frozen.store(entry, rows)


if __name__ == "__main__":
    if not sys.argv[1:] or set(sys.argv[1:]) - program.ENTRIES.keys():
        sys.exit(f"Name the entries to record, from: {' '.join(program.ENTRIES)}")
    for entry in sys.argv[1:]:
        record(entry)
