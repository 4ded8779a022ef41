# Your own footage, as MOTChallenge folders. Name it with --data-root.
_base_ = "../seas/seas_convnext-atto-stripes_prw.py"

footage = dict(format="mot", data_root="data/mot")
train_dataloader = dict(dataset=footage)
val_dataloader = dict(dataset=footage)
test_dataloader = dict(dataset=footage)
