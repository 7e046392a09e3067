# The Pidgin paper's best classifier. It gives no settings, so these are usual ones for RoBERTa.
#   accelerate launch examples/pidgin_sentiment.py --config trainers/pidgin_sentiment.yaml …
parent: FacebookAI/roberta-base
learning_rate: 2.0e-5
per_device_train_batch_size: 32
num_train_epochs: 3
