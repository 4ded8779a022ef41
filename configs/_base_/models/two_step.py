# The detr model. Both sets of weights are under Apache-2.0.
attention = dict(embed_dims=256, num_heads=8, batch_first=True)
feed_forward = dict(embed_dims=256, feedforward_channels=2048)

model = dict(
    type="TwoStep",
    # DETR with a ResNet-50 (Carion et al., ECCV 2020), trained on COCO.
    detector=dict(
        type="DETR",
        num_queries=100,
        data_preprocessor=dict(
            type="DetDataPreprocessor",
            mean=[123.675, 116.28, 103.53],
            std=[58.395, 57.12, 57.375],
            bgr_to_rgb=True,
        ),
        backbone=dict(type="ResNet", depth=50, out_indices=[3]),
        neck=dict(
            type="ChannelMapper", in_channels=[2048], out_channels=256, kernel_size=1, act_cfg=None
        ),
        encoder=dict(num_layers=6, layer_cfg=dict(self_attn_cfg=attention, ffn_cfg=feed_forward)),
        decoder=dict(
            num_layers=6,
            layer_cfg=dict(self_attn_cfg=attention, cross_attn_cfg=attention, ffn_cfg=feed_forward),
        ),
        positional_encoding=dict(num_feats=128, normalize=True),
        # DETRHead changes its default loss in place, and could not be built twice with it.
        bbox_head=dict(type="DETRHead", num_classes=91, loss_cls=dict(type="CrossEntropyLoss")),
        test_cfg=dict(max_per_img=100, score_thr=0.8),
    ),
    # The first half of DINOv2-S (Oquab et al., TMLR 2024). Later layers tell people apart worse.
    embedder=dict(
        type="TimmEmbedder",
        name="vit_small_patch14_dinov2",
        size=(224, 112),
        layer=5,
        stripes=8,
        stripe_dims=128,
        options=dict(dynamic_img_size=True),
    ),
    pretrained=dict(
        detector="hf://facebook/detr-resnet-50@1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b"
        "#sha256=830f5e2eeaada8c8c8281779dcc8ab12833972eb8514ed0a35be6c1d4420ad81",
        embedder="hf://facebook/dinov2-small@ed25f3a31f01632728cabb09d1542f84ab7b0056"
        "#sha256=ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
    ),
    test_cfg=dict(person_label=0, score_thr=0.5, nms_iou=0.6, min_height=32),
)
