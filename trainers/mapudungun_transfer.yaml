# The transfer paper's second experiment: diacritics kept, 15 epochs.
#   accelerate launch examples/mapudungun_transfer.py --config trainers/mapudungun_transfer.yaml --parent Helsinki-NLP/opus-mt-es-fi Helsinki-NLP/opus-mt-es-en
lowercase: true
piece_method: sentencepiece
new_tokens: 2000  # the paper does not say how many
row_init: mean
trim: false
optimizer: stock
learning_rate: 3.0e-4
weight_decay: 0.01
adam_beta2: 0.999
warmup_steps: 0
label_smoothing_factor: 0
per_device_train_batch_size: 8
num_train_epochs: 15
eval_strategy: epoch
metric_for_best_model: bleu
early_stopping_patience: 0
