"""The Python behind the site's live cells and playground. It runs in the reader's browser."""
