# Table 6: no FMN.
_base_ = "../seas/seas_convnext_cuhk-sysu.py"

model = dict(reid_head=dict(head=dict(type="IdentityHead")))
