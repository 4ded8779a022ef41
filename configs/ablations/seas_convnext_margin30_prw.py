# Table 7: a margin of 0.30.
_base_ = "../seas/seas_convnext_prw.py"

model = dict(reid_head=dict(loss_boim=dict(margin=0.30)))
