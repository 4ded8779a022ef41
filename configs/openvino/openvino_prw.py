# The default model of seas index: two networks of Intel's Open Model Zoo, under Apache-2.0.
_base_ = "../two_step/two_step_prw.py"

model = dict(
    detector=dict(_delete_=True, type="OpenVINODetector"),
    embedder=dict(_delete_=True, type="OpenVINOEmbedder"),
    pretrained=dict(
        detector="omz://person-detection-0202",
        embedder="omz://person-reidentification-retail-0287",
    ),
    test_cfg=dict(nms_iou=0.5),
)
# The detector sees frames at their own size.
test_pipeline = [
    dict(type="LoadImageFromFile"),
    dict(type="KeepPixels"),
    dict(type="PackSearchInputs"),
]
test_dataloader = dict(dataset=dict(pipeline=test_pipeline))
