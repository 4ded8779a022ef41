# The paper's equations as printed, where its authors' program differs (docs/model.md).
_base_ = "../seas/seas_convnext_prw.py"

model = dict(
    reid_head=dict(loss_bnr=dict(norm="batch", gamma=0.0), loss_boim=dict(table_negatives=True))
)
