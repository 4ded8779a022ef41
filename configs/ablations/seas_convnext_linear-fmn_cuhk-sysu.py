# Table 6: a linear projection in place of cross-attention.
_base_ = "../seas/seas_convnext_cuhk-sysu.py"

model = dict(reid_head=dict(head=dict(type="LinearFMNHead")))
