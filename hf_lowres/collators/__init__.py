"""From rows of text to tensors."""
