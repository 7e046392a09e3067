"""From files to a `datasets.Dataset`: read, clean, split and mix."""
