# The model of seas demo: a narrow ResNet-18, from scratch, for drawn people only.
_base_ = "../seas/seas_convnext_prw.py"

model = dict(
    pretrained=None,
    backbone=dict(_delete_=True, type="SceneResNet", depth=18, width=12, frozen_stages=-1),
    rpn_head=dict(anchor_generator=dict(scales=[2.3, 2.8, 3.4], ratios=[2.5])),
    detection_head=dict(
        weight_init="xavier",
        roi_align=dict(size=(8, 4)),
        sampler=dict(num=16),
        loss_bbox=dict(loss_weight=1.0),
    ),
    reid_head=dict(
        weight_init="small_unit_norms",
        embed_dims=96,
        roi_align=dict(size=(12, 4)),
        sampler=dict(num=12),
        head=dict(noise_channels=(16, 16, 32), ffn_channels=96),
        memory=dict(queue_size=50),
    ),
    train_cfg=dict(rpn=dict(sampler=dict(num=64)), rpn_proposal=dict(nms_pre=200, max_per_img=100)),
    test_cfg=dict(rpn=dict(max_per_img=50)),
)

resize = dict(type="Resize", scale=(256, 128), keep_ratio=True)
train_pipeline = [*_base_.train_pipeline[:2], resize, *_base_.train_pipeline[3:]]
test_pipeline = [_base_.test_pipeline[0], resize, _base_.test_pipeline[2]]
train_dataloader = dict(batch_size=6, num_workers=0, dataset=dict(pipeline=train_pipeline))
val_dataloader = dict(num_workers=0, dataset=dict(pipeline=test_pipeline))
test_dataloader = val_dataloader
auto_scale_lr = dict(base_batch_size=6)

train_cfg = dict(max_epochs=7, val_interval=7)
optim_wrapper = dict(optimizer=dict(type="AdamW", lr=3e-3))
param_scheduler = [
    dict(type="LinearLR", start_factor=0.05, by_epoch=False, end=20),
    dict(type="CosineAnnealingLR", eta_min_ratio=0.01, convert_to_iter_based=True),
]
