# Meta-XNLG's settings. The example turns on `maml` for its last stage.
#   accelerate launch examples/meta_xnlg.py --config trainers/meta_xnlg.yaml …
parent: google/mt5-base
new_tokens: 0
tags: true
freeze: embeddings,decoder
inner_steps: 2
inner_learning_rate: 1.0e-5
first_order: false
optimizer: stock
learning_rate: 1.0e-4
weight_decay: 0.01
num_train_epochs: 10
generation_num_beams: 4
length_penalty: 0.6
