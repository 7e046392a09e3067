# CharSpan with BPE-dropout, the paper's best system: a base Transformer from scratch, its vocabulary learned on
# noised text. The schedule is left to the library.
#   accelerate launch examples/charspan_zero_shot.py --config trainers/charspan.yaml --train … --flores …
parent: scratch
row_init: random
architecture:
  encoder_layers: 6
  decoder_layers: 6
  d_model: 512
  encoder_ffn_dim: 2048
  decoder_ffn_dim: 2048
  encoder_attention_heads: 8
  decoder_attention_heads: 8
noise: charspan
noisy_vocabulary: true
subword_sampling: 0.1
optimizer: stock
