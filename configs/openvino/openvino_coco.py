_base_ = "openvino_prw.py"

test_dataloader = dict(dataset=dict(format="coco", data_root="data/coco"))
