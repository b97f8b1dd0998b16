"""The named training configs, as TOML files."""
