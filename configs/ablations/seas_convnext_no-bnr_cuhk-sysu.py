# Table 5: no BNR loss.
_base_ = "../seas/seas_convnext_cuhk-sysu.py"

model = dict(reid_head=dict(loss_bnr=None))
