_base_ = "seas_convnext_prw.py"

model = dict(
    pretrained="torchvision://resnet50",
    backbone=dict(_delete_=True, type="SceneResNet", depth=50),
)
optim_wrapper = dict(optimizer=dict(type="SGD", lr=3e-3, momentum=0.9, weight_decay=5e-4))
