# A small model for a CPU. This recipe is ours, not the paper's.
_base_ = "seas_convnext_prw.py"

model = dict(
    pretrained="timm/convnext_atto.d2_in1k",
    backbone=dict(arch="atto", drop_path_rate=0.0, frozen_stages=1),
    rpn_head=dict(anchor_generator=dict(scales=[2, 3, 4.5, 7, 11], ratios=[1.8, 2.8])),
    detection_head=dict(
        weight_init="xavier",
        roi_align=dict(size=(12, 6)),
        sampler=dict(num=24),
        loss_bbox=dict(loss_weight=2.0),
        nms_iou=0.5,
    ),
    reid_head=dict(
        weight_init="small_unit_norms",
        embed_dims=512,
        roi_align=dict(size=(18, 6)),
        sampler=dict(num=12),
        head=dict(noise_channels=(64, 64, 128), ffn_channels=512),
    ),
    train_cfg=dict(rpn_proposal=dict(nms_pre=600, max_per_img=200)),
    test_cfg=dict(rpn=dict(nms_pre=3000, nms=dict(score_threshold=0.002))),
)

train_pipeline = [
    dict(type="LoadImageFromFile"),
    dict(type="LoadAnnotations", with_bbox=True),
    dict(type="RandomResize", scale=(1024, 576), ratio_range=(0.8, 1.25), keep_ratio=True),
    dict(type="CropAroundPerson", size=(320, 352)),
    dict(type="RandomFlip", prob=0.5),
    dict(type="PackDetInputs"),
]
test_pipeline = [
    dict(type="LoadImageFromFile"),
    dict(type="Resize", scale=(1024, 576), keep_ratio=True),
    dict(type="PackSearchInputs"),
]
train_dataloader = dict(batch_size=6, num_workers=0, dataset=dict(pipeline=train_pipeline))
val_dataloader = dict(num_workers=0, dataset=dict(pipeline=test_pipeline))
test_dataloader = val_dataloader
auto_scale_lr = dict(base_batch_size=6)

train_cfg = dict(max_epochs=12, val_interval=12)
optim_wrapper = dict(
    optimizer=dict(type="AdamW", lr=1e-3, weight_decay=0.01),
    paramwise_cfg=dict(custom_keys={"backbone": dict(lr_mult=0.25), "conv5": dict(lr_mult=0.25)}),
)
param_scheduler = [
    dict(type="LinearLR", start_factor=0.01, by_epoch=False, end=50),
    dict(type="CosineAnnealingLR", eta_min_ratio=0.01, convert_to_iter_based=True),
]
default_hooks = dict(logger=dict(interval=20))
