"""The jobs of several steps that commands and examples share."""
