# The paper's batch of 5 on five GPUs.
_base_ = "../seas/seas_convnext_cuhk-sysu.py"

planned_ranks = 5
train_dataloader = dict(batch_size=1)
