# ImageNet-22k weights in place of the paper's ImageNet-1k ones.
_base_ = "seas_convnext_prw.py"

model = dict(pretrained="timm/convnext_base.fb_in22k_ft_in1k")
