"""Work on several cores: threads, and a Ray cluster."""
