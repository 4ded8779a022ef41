_base_ = "openvino_prw.py"

test_dataloader = dict(dataset=dict(format="cuhk-sysu", data_root="data/CUHK-SYSU"))
