# Joint training of Chinese BART with rows remapped by frequency, for corpora of 100,000 pairs and more.
parent: fnlp/bart-base-chinese
remap: max
pieces: 16000
trim: false
optimizer: stock
learning_rate: 1.0e-5
lr_scheduler_type: constant
warmup_steps: 0
batch_tokens: 50000  # about 25,000 target tokens
gradient_accumulation_steps: 8
eval_steps: 1500
average_checkpoints: 5
load_best_model_at_end: false
generation_num_beams: 5
metric_for_best_model: bleu
