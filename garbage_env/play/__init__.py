"""Playing and watching, in the terminal and the browser. Nothing here knows a rule."""
