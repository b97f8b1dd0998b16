"""What comes in, checked: files, typed values, and the arguments of programs."""
