# The Pidgin paper's BPE baseline, from scratch.
#   accelerate launch examples/pidgin_adaptive_training.py --config trainers/pidgin_bpe.yaml …
parent: scratch
row_init: random
architecture:
  encoder_layers: 6
  decoder_layers: 6
  d_model: 256
  encoder_ffn_dim: 1024
  decoder_ffn_dim: 1024
  encoder_attention_heads: 4
  decoder_attention_heads: 4
pieces: 4000
optimizer: stock
