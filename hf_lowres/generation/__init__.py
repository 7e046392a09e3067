"""Translating with a model."""
