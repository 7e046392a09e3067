"""Tokenizer and embedding surgery, and new models for corpora that no parent suits."""
