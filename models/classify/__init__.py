"""Message classes: BERT_BGCN (Hu et al.). It gives `act`, and the classifiers that users train."""
