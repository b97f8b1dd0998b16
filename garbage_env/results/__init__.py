"""The table that results are put in, and its forms: text, charts and JSON."""
