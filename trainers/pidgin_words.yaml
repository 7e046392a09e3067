# The Pidgin paper's word-level baseline, from scratch. With so many pieces, every word that occurs twice is one token.
# Rarer words are spelled in parts, where the paper has an unknown token.
#   accelerate launch examples/pidgin_adaptive_training.py --config trainers/pidgin_words.yaml …
parent: scratch
row_init: random
architecture:
  encoder_layers: 4
  decoder_layers: 4
  d_model: 300
  encoder_ffn_dim: 1200
  decoder_ffn_dim: 1200
  encoder_attention_heads: 10
  decoder_attention_heads: 10
pieces: 200000
optimizer: stock
