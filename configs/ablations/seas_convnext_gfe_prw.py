# Table 4: one global embedding for each map.
_base_ = "../seas/seas_convnext_prw.py"

model = dict(reid_head=dict(neck=dict(embedding=dict(type="GlobalFeatureEmbedding"))))
