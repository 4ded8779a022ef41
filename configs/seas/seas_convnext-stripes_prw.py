# The paper's model, with what helped the small one. It has not been trained in full, so whether
# these changes help at this size is not known.
_base_ = "seas_convnext_prw.py"

model = dict(
    with_cp=True,
    rpn_head=dict(anchor_generator=dict(scales=[2, 3, 4.5, 7, 11, 16, 23, 33], ratios=[2.8])),
    detection_head=dict(
        type="FittingDetectionHead",
        weight_init="xavier",
        roi_align=dict(size=(16, 8)),
        sampler=dict(assigner=dict(pos_iou_thr=0.3, neg_iou_thr=0.3)),
        loss_bbox=dict(loss_weight=2.0),
        nms_iou=0.45,
    ),
    stripes=dict(type="StripeBranch", channels=(128, 256), counts=(3, 3), share=0.4),
    train_cfg=dict(rpn_proposal=dict(nms_pre=3000, max_per_img=500)),
)

jitter = dict(prob=0.7, min_mag=0.6, max_mag=1.3)
train_pipeline = [
    dict(type="LoadImageFromFile"),
    dict(type="LoadAnnotations", with_bbox=True),
    dict(type="RandomResize", scale=(1500, 900), ratio_range=(0.5, 1.6), keep_ratio=True),
    dict(type="CropAroundPerson", size=(768, 832)),
    dict(type="PastePeople", most=3, heights=(64, 832), elsewhere=0.25),
    dict(type="Brightness", **jitter),
    dict(type="Contrast", **jitter),
    dict(type="Color", **jitter),
    dict(type="RandomFlip", prob=0.5),
    dict(type="PackDetInputs"),
]
train_dataloader = dict(dataset=dict(pipeline=train_pipeline))
param_scheduler = [
    dict(type="LinearLR", start_factor=0.001, by_epoch=False, end=200),
    dict(type="CosineAnnealingLR", eta_min_ratio=0.01, convert_to_iter_based=True),
]
