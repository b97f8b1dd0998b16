"""What goes out: files, run folders, text, figures and progress bars."""
