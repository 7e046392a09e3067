"""The `Seq2SeqTrainer` subclasses, with their arguments, batching and loss."""
