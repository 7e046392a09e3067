# The baseline of Duan et al. (2020), from scratch, as the transfer paper describes it.
# The size of the vocabulary, the batch and the rate are left to the library.
#   accelerate launch examples/mapudungun_transfer.py --config trainers/mapudungun_baseline.yaml
parent: scratch
row_init: random
lowercase: true
architecture:
  encoder_layers: 5
  decoder_layers: 5
  d_model: 512
  encoder_ffn_dim: 2048
  decoder_ffn_dim: 2048
  encoder_attention_heads: 8
  decoder_attention_heads: 8
dropout: 0.4
label_smoothing_factor: 0.1
optimizer: stock
num_train_epochs: 200
eval_strategy: epoch
early_stopping_patience: 20
metric_for_best_model: bleu
