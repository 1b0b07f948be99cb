"""A result as one self-contained HTML page, and its plots as files."""

from boundcheck.report.page.document import page, write_page
from boundcheck.report.page.images import write_figure, write_figures

__all__ = ["page", "write_figure", "write_figures", "write_page"]
