# Table 5: the BNR loss without normalisation.
_base_ = "../seas/seas_convnext_cuhk-sysu.py"

model = dict(reid_head=dict(loss_bnr=dict(norm="none")))
