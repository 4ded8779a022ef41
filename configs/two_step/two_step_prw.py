# The detr model, which needs no training and no checkpoint.
_base_ = ["../_base_/models/two_step.py", "../_base_/default_runtime.py"]

test_pipeline = [
    dict(type="LoadImageFromFile"),
    dict(type="KeepPixels"),
    dict(type="Resize", scale=(1024, 576), keep_ratio=True),
    dict(type="PackSearchInputs"),
]
test_dataloader = dict(
    batch_size=1,
    num_workers=0,
    sampler=dict(type="DefaultSampler", shuffle=False),
    dataset=dict(
        type="PersonSearchDataset",
        format="prw",
        data_root="data/PRW",
        test_mode=True,
        pipeline=test_pipeline,
    ),
)
test_evaluator = dict(type="PersonSearchMetric")
test_cfg = dict(type="TestLoop")
