"""Text and pictures of the table. They draw on `events.View`, which holds no hidden card."""
