# A batch of 6 on two GPUs, where the paper's is 5. The learning rate is the paper's.
_base_ = "../seas/seas_convnext_cuhk-sysu.py"

planned_ranks = 2
train_dataloader = dict(batch_size=3)
