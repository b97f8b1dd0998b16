"""Work on several cores: threads, worker processes and Ray."""
