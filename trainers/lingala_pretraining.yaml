# The Lingala paper's pretraining, which took days on two GPUs. The rate is left to the library.
#   hf-lowres pretrain --config trainers/lingala_pretraining.yaml …
#   accelerate launch examples/lingala_pretraining.py --pretraining-config trainers/lingala_pretraining.yaml …
parent: scratch
architecture:
  encoder_layers: 6
  decoder_layers: 6
  d_model: 768
  encoder_ffn_dim: 3072
  decoder_ffn_dim: 3072
  encoder_attention_heads: 12
  decoder_attention_heads: 12
pieces: 80000
objective: infilling
mask_rate: 0.3
mean_span: 3.5
block_characters: 2000  # about 512 tokens
bitext_tasks: bitext,concatenated
optimizer: stock
per_device_train_batch_size: 16
gradient_accumulation_steps: 64  # 1,024 rows a step in one process
max_steps: 100000
