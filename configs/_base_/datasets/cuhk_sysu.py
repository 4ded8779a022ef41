_base_ = "prw.py"

train_dataloader = dict(batch_size=5, dataset=dict(format="cuhk-sysu", data_root="data/CUHK-SYSU"))
val_dataloader = dict(
    dataset=dict(format="cuhk-sysu", data_root="data/CUHK-SYSU", options=dict(protocols=["g100"]))
)
test_dataloader = dict(dataset=dict(format="cuhk-sysu", data_root="data/CUHK-SYSU"))
auto_scale_lr = dict(base_batch_size=5)
