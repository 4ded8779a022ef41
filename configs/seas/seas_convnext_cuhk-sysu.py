_base_ = [
    "../_base_/models/seas.py",
    "../_base_/datasets/cuhk_sysu.py",
    "../_base_/schedules/adam_20e.py",
    "../_base_/default_runtime.py",
]

model = dict(
    detection_head=dict(weight_init="xavier"),
    reid_head=dict(
        weight_init="xavier",
        memory=dict(num_identities=5532, queue_size=5000),
        loss_boim=dict(margin=0.25),
    ),
)
