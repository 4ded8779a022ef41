# The small model for a CPU, with parts that the paper does not have. docs/model.md describes them.
_base_ = "seas_convnext-atto_prw.py"

model = dict(
    backbone=dict(frozen_stages=2),
    rpn_head=dict(anchor_generator=dict(scales=[2, 3, 4.5, 7, 11, 16, 21], ratios=[2.8])),
    detection_head=dict(
        type="FittingDetectionHead",
        sampler=dict(assigner=dict(pos_iou_thr=0.3, neg_iou_thr=0.3)),
        nms_iou=0.45,
    ),
    reid_head=dict(embed_dims=256),
    stripes=dict(type="StripeBranch", channels=(40, 80, 160), counts=(6, 6, 3)),
    train_cfg=dict(rpn_proposal=dict(max_per_img=100)),
    test_cfg=dict(rpn=dict(nms=dict(score_threshold=0.02))),
)

jitter = dict(prob=0.7, min_mag=0.6, max_mag=1.3)
train_pipeline = [
    dict(type="LoadImageFromFile"),
    dict(type="LoadAnnotations", with_bbox=True),
    dict(type="RandomResize", scale=(1024, 576), ratio_range=(0.5, 2.0), keep_ratio=True),
    dict(type="CropAroundPerson", size=(256, 448)),
    dict(type="PastePeople", most=3, heights=(64, 448), elsewhere=0.25),
    dict(type="Brightness", **jitter),
    dict(type="Contrast", **jitter),
    dict(type="Color", **jitter),
    dict(type="RandomFlip", prob=0.5),
    dict(type="PackDetInputs"),
]
train_dataloader = dict(dataset=dict(pipeline=train_pipeline))
train_cfg = dict(max_epochs=14, val_interval=14)
