# SEAS as its authors trained it on PRW. The heads' widths follow the backbone.
model = dict(
    type="SEAS",
    pretrained="torchvision://convnext_base",
    data_preprocessor=dict(
        type="DetDataPreprocessor",
        mean=[123.675, 116.28, 103.53],
        std=[58.395, 57.12, 57.375],
        bgr_to_rgb=True,
        pad_size_divisor=32,
    ),
    backbone=dict(type="SceneConvNeXt", arch="base", drop_path_rate=0.5),
    rpn_head=dict(
        type="RPNHead",
        anchor_generator=dict(
            type="RoundedAnchorGenerator",
            scales=[2, 4, 8, 16, 32],
            ratios=[0.5, 1.0, 2.0],
            strides=[16],
        ),
        bbox_coder=dict(type="DeltaXYWHBBoxCoder"),
        loss_cls=dict(type="CrossEntropyLoss", use_sigmoid=True),
        loss_bbox=dict(type="SmoothL1Loss", beta=1 / 9),
    ),
    detection_head=dict(
        type="PersonDetectionHead",
        weight_init="small",
        roi_align=dict(type="SceneRoIAlign", size=(14, 14)),
        sampler=dict(
            type="BalancedSampler",
            num=128,
            assigner=dict(
                type="MaxIoUAssigner",
                pos_iou_thr=0.5,
                neg_iou_thr=0.5,
                match_low_quality=False,
                ignore_iof_thr=0.5,
            ),
        ),
        bbox_coder=dict(type="DeltaXYWHBBoxCoder", target_stds=[0.1, 0.1, 0.2, 0.2]),
        loss_cls=dict(type="CrossEntropyLoss"),
        loss_bbox=dict(type="SmoothL1Loss", beta=1.0, loss_weight=10.0),
        score_thr=0.5,
        nms_iou=0.4,
        max_per_img=300,
    ),
    reid_head=dict(
        type="PersonReIDHead",
        weight_init="small",
        embed_dims=1024,
        roi_align=dict(type="SceneRoIAlign", size=(24, 12)),
        sampler=dict(
            type="BalancedSampler",
            num=128,
            assigner=dict(
                type="MaxIoUAssigner",
                pos_iou_thr=0.7,
                neg_iou_thr=0.3,
                match_low_quality=False,
                ignore_iof_thr=0.5,
            ),
        ),
        neck=dict(type="BMNNeck", embedding=dict(type="MultiGranularityEmbedding")),
        head=dict(type="FMNHead"),
        # Training sizes the table to the dataset.
        memory=dict(type="OIMMemory", num_identities=483, queue_size=500),
        loss_bnr=dict(type="BNRLoss"),
        loss_boim=dict(type="BOIMLoss", margin=0.35),
    ),
    train_cfg=dict(
        rpn=dict(
            assigner=dict(
                type="MaxIoUAssigner",
                pos_iou_thr=0.7,
                neg_iou_thr=0.3,
                min_pos_iou=0.0,
                ignore_iof_thr=0.5,
            ),
            sampler=dict(
                type="RandomSampler", num=256, pos_fraction=0.5, add_gt_as_proposals=False
            ),
            allowed_border=-1,
            pos_weight=-1,
        ),
        rpn_proposal=dict(
            nms_pre=12000,
            max_per_img=2000,
            nms=dict(type="nms", iou_threshold=0.7),
            min_bbox_size=0.001,
        ),
    ),
    test_cfg=dict(
        rpn=dict(
            nms_pre=6000,
            max_per_img=300,
            nms=dict(type="nms", iou_threshold=0.7),
            min_bbox_size=0.001,
        ),
    ),
)
