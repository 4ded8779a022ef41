_base_ = "openvino_prw.py"

test_dataloader = dict(dataset=dict(format="mot", data_root="data/mot"))
