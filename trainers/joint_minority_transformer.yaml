# The joint Transformer-base baseline, for corpora of 100,000 pairs and more.
# It is pre-norm with one shared vocabulary; the paper has one for each language, and segments Chinese with jieba.
parent: scratch
row_init: random
pieces: 64000  # 16,000 for each of four languages
architecture:
  encoder_layers: 6
  decoder_layers: 6
  d_model: 512
  encoder_ffn_dim: 2048
  decoder_ffn_dim: 2048
dropout: 0.1
optimizer: stock
learning_rate: 5.0e-4  # the peak of the original Transformer's schedule at this width and warm-up
lr_scheduler_type: inverse_sqrt
warmup_steps: 8000
max_steps: 100000  # the paper does not say
batch_tokens: 50000  # about 25,000 target tokens
gradient_accumulation_steps: 8
eval_steps: 1500
average_checkpoints: 5
load_best_model_at_end: false
generation_num_beams: 5
metric_for_best_model: bleu
