"""The calls through which Python plays games."""
