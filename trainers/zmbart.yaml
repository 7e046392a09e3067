# ZmBART's settings.
#   accelerate launch examples/zmbart_zero_shot.py --config trainers/zmbart.yaml …
parent: facebook/mbart-large-cc25
new_tokens: 0
tags: true
freeze: embeddings,decoder
optimizer: stock
learning_rate: 3.0e-5
warmup_steps: 2500
dropout: 0.3
label_smoothing_factor: 0.2
generation_num_beams: 5
generation_max_length: 100
