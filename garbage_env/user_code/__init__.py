"""Users' own code: importing it, recording the files that it reads, and pickling it as it is."""
