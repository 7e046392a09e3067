"""Corruptions of text and of token sequences. Nothing here needs torch."""
