train_cfg = dict(type="EpochBasedTrainLoop", max_epochs=20, val_interval=2)
val_cfg = dict(type="ValLoop")
test_cfg = dict(type="TestLoop")

optim_wrapper = dict(
    type="SafeAmpOptimWrapper",
    dtype="float16",
    loss_scale=dict(init_scale=2.0**13),
    optimizer=dict(type="Adam", lr=1e-4),
    clip_grad=dict(max_norm=10),
)
param_scheduler = [
    dict(type="LinearLR", start_factor=0.001, end=1, convert_to_iter_based=True),
    dict(type="MultiStepLR", milestones=[8, 14], gamma=0.1),
]
