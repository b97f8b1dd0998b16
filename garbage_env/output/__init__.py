"""What goes out: files, tables, charts and progress bars."""
