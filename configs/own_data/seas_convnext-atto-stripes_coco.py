# Your own footage, as COCO JSON with an identity for each box. Name it with --data-root.
_base_ = "../seas/seas_convnext-atto-stripes_prw.py"

footage = dict(format="coco", data_root="data/coco")
train_dataloader = dict(dataset=footage)
val_dataloader = dict(dataset=footage)
test_dataloader = dict(dataset=footage)
