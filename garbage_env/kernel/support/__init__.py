"""What the compiled code is built with. Nothing here knows a rule."""
