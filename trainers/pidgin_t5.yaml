# The Pidgin paper's T5, one model for both directions. It gives no rate or batch size.
#   accelerate launch examples/pidgin_adaptive_training.py --config trainers/pidgin_t5.yaml …
parent: google-t5/t5-base
both_directions: true
new_tokens: 0
trim: false
num_train_epochs: 3
