# The paper's batch of 8 on four GPUs.
_base_ = "../seas/seas_convnext_prw.py"

planned_ranks = 4
train_dataloader = dict(batch_size=2)
