"""`FrozenDecoderTrainer`: ZmBART's task training (Maurya et al. 2021)."""

from hf_lowres.trainers.lowres import LowResTrainer


class FrozenDecoderTrainer(LowResTrainer):
    """Trains the encoder alone, so that a task learned in English leaves the model able to write other languages.

    `LowResArguments.freeze` chooses other parts, and `train_new_rows` whether added tokens still learn.
    """

    usually_frozen = "embeddings,decoder"
    methods: tuple[str, ...] = ("zmbart",)
