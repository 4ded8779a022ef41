# The model of seas doctor --selftest: the demo's, with the kinds of layers that the paper's has.
_base_ = "seas_tiny_synthetic.py"

model = dict(
    backbone=dict(
        _delete_=True,
        type="SceneConvNeXt",
        arch=dict(depths=[1, 1, 2, 1], channels=[16, 24, 48, 64]),
        drop_path_rate=0.0,
        frozen_stages=-1,
    ),
)
train_cfg = dict(max_epochs=1)
val_cfg = val_dataloader = val_evaluator = None
