_base_ = [
    "../_base_/models/seas.py",
    "../_base_/datasets/prw.py",
    "../_base_/schedules/adam_20e.py",
    "../_base_/default_runtime.py",
]
