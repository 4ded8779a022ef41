# Table 4: the 12x6 map alone.
_base_ = "../seas/seas_convnext_cuhk-sysu.py"

model = dict(reid_head=dict(neck=dict(with_roi_map=False)))
