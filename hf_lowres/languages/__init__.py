"""Language codes and scripts."""
