"""A result as one self-contained HTML page, and its plots as files."""
