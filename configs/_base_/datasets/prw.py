train_pipeline = [
    dict(type="LoadImageFromFile"),
    dict(type="LoadAnnotations", with_bbox=True),
    dict(type="Resize", scale=(1500, 900), keep_ratio=True),
    dict(type="RandomFlip", prob=0.5),
    dict(type="PackDetInputs"),
]
test_pipeline = [
    dict(type="LoadImageFromFile"),
    dict(type="Resize", scale=(1500, 900), keep_ratio=True),
    dict(type="PackSearchInputs"),
]

train_dataloader = dict(
    batch_size=8,
    drop_last=True,
    num_workers=2,
    sampler=dict(type="DefaultSampler", shuffle=True),
    dataset=dict(
        type="PersonSearchDataset", format="prw", data_root="data/PRW", pipeline=train_pipeline
    ),
)
val_dataloader = dict(
    batch_size=1,
    num_workers=2,
    sampler=dict(type="DefaultSampler", shuffle=False),
    dataset=dict(
        type="PersonSearchDataset",
        format="prw",
        data_root="data/PRW",
        test_mode=True,
        pipeline=test_pipeline,
    ),
)
test_dataloader = val_dataloader
val_evaluator = dict(type="PersonSearchMetric")
test_evaluator = val_evaluator
auto_scale_lr = dict(enable=False, base_batch_size=8)
